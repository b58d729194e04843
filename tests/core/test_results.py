import numpy as np
import polars as pl
import pytest

import taulens as tl
from builders import build_one_trial_run
from taulens.analyses.scores.results import COST_RESULT
from taulens.core.notes import Note
from taulens.core.results import RowContext


def build_rows(*runs):
    frame = pl.DataFrame({"run": runs, "side": "agent", "estimate": 0.5})
    return COST_RESULT.complete(frame).drop("notes", "domain")


CONTEXT = RowContext(
    ["run"], pl.DataFrame({"run": ["b", "a"], "domain": ["x", "y"], "notes": ["Partial.", ""]})
)


def test_finalize_sorts_by_the_context_and_attaches_factors_and_notes():
    notes = [Note("all", "For all."), Note("one", "For a.", "a")]
    frame = COST_RESULT.finalize(build_rows("a", "b"), CONTEXT, notes=notes)
    assert frame.select("run", "domain", "notes").rows() == [
        ("b", "x", "Partial.\nFor all."),
        ("a", "y", "For a.\nFor all."),
    ]


def test_notes_without_a_row_become_one_warning():
    notes = [Note("unpaired", "No partner.", run) for run in ("c", "d")]
    with pytest.warns(tl.TaulensWarning, match="^c and d: No partner") as warnings:
        build_rows("a").pipe(COST_RESULT.finalize, CONTEXT, notes=notes)
    assert [warning.filename for warning in warnings] == [__file__]


def test_a_repeated_key_is_never_returned():
    with pytest.raises(ValueError, match="several rows"):
        COST_RESULT.finalize(build_rows("a", "a"), CONTEXT)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (
            tl.summary,
            {"infra_errors": "Drop"},
            "`infra_errors` must be 'fail' or 'drop'; got 'Drop'",
        ),
        (tl.coverage, {"per_task": "no"}, "`per_task` must be of type bool; got 'no'"),
        (tl.power, {"tasks": "50"}, "`tasks` must be of type int or None; got '50'"),
    ],
)
def test_a_mistyped_option_is_refused(save, function, options, message):
    with pytest.raises(tl.InputError, match=message):
        function(tl.load(save(build_one_trial_run(1, 0))), **options)


def test_numpy_numbers_are_valid_options(save):
    study = tl.load(save(build_one_trial_run(1, 0, 1)))
    assert tl.power(study, tasks=np.int64(50)).equals(tl.power(study, tasks=50))


def test_internal_modules_are_not_listed():
    tl.summary  # noqa: B018
    assert {"load", "plots", "layouts"} <= set(dir(tl))
    assert {"core", "study", "analyses", "store", "readers"}.isdisjoint(dir(tl))
