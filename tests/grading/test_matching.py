import csv

import pytest

from taulens.grading.domains import get_builtin_tool_types
from taulens.grading.matching import matches_gold_arguments


@pytest.mark.parametrize(
    ("compare_args", "call", "expected"),
    [
        (None, {"id": 1.0, "to": ["a", "b"]}, True),
        (None, {"id": 1}, True),
        (None, {}, True),
        (None, {"id": "1"}, False),
        (None, {"id": 1, "extra": None}, False),
        (None, {"to": ["b", "a"]}, False),
        ([], {"id": 2}, True),
        (["id"], {"id": 1, "to": "elsewhere"}, True),
        (["id"], {}, False),
    ],
)
def test_argument_matching_follows_upstream(compare_args, call, expected):
    assert matches_gold_arguments({"id": 1, "to": ["a", "b"]}, compare_args, call) is expected


def test_the_built_in_tools_agree_with_the_reference(data):
    with (data.parent / "reference/tool-types.csv").open() as file:
        rows = list(csv.DictReader(file))
    actual = [get_builtin_tool_types(row["domain"]).get(row["tool"]) for row in rows]
    assert actual == [row["mutates_state"] == "true" for row in rows]
