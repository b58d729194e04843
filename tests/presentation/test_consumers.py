"""Every plot, table and finding accepts a result that its user has narrowed or reordered."""

from contextlib import suppress

import polars as pl
import pytest

import taulens as tl
from consumers import list_consumers
from taulens.core.errors import UnsupportedError

pytestmark = pytest.mark.xdist_group("presentation")
every_consumer = pytest.mark.parametrize(("function", "schema"), list_consumers())


@every_consumer
def test_a_result_matches_its_schema(compute_result, function, schema):
    frame = compute_result(schema.name)
    assert frame.height > 0
    assert frame.select(schema.dtypes.names()).schema == schema.dtypes


@every_consumer
def test_only_the_required_columns_are_needed(compute_result, function, schema):
    frame = compute_result(schema.name).select(function.consumer.list_required_columns(schema))
    with suppress(UnsupportedError):
        assert function(frame) is not None


@every_consumer
def test_a_filtered_result_never_gives_an_internal_error(compute_result, function, schema):
    frame = compute_result(schema.name)
    for rows in (frame.clear(), frame.tail(1), frame.gather_every(3, 1).reverse()):
        with suppress(UnsupportedError):
            assert function(rows.select(frame.columns[::-1])) is not None


@every_consumer
def test_a_missing_required_column_is_named(compute_result, function, schema):
    with pytest.raises(tl.InputError, match="expected a result of"):
        function(pl.DataFrame({"unrelated": [1]}))
    with pytest.raises(tl.InputError, match="got a value of type list"):
        function([compute_result(schema.name)])


@pytest.mark.parametrize("name", ["ablation", "costs"])
def test_gaps_and_costs_are_not_drawn_as_scores(compute_result, name):
    with pytest.raises(tl.InputError, match=f"got one of {name}"):
        tl.plots.scores(compute_result(name))
