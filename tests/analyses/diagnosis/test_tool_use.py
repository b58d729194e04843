import pytest

import taulens as tl
from builders import build_call_message, build_one_trial_run, build_tool_result


@pytest.mark.parametrize(
    ("tools", "looping_count"),
    [("aaaaaa", 5), ("aaaaa", 0), ("abababa", 5), ("tatbtctdtetf", 0)],
    ids=["five repeats", "four repeats", "a cycle", "a test after each new step"],
)
def test_a_loop_is_five_consecutive_repeats(save, tools, looping_count):
    content = build_one_trial_run(0)
    content["simulations"][0]["messages"] = [
        message
        for name in tools
        for message in (
            build_call_message("assistant", name),
            build_tool_result("same", error=True),
        )
    ]
    [row] = tl.tool_use(tl.load(save(content))).to_dicts()
    assert (row["n_looping_calls"], row["n_errors"]) == (looping_count, len(tools))


def test_tool_errors_lists_only_the_tools_that_failed(save):
    content = build_one_trial_run(0)
    content["simulations"][0]["messages"] = [
        message
        for name, is_error in [("find", False), ("refund", True), ("refund", False)]
        for message in (
            build_call_message("assistant", name),
            build_tool_result("text", error=is_error),
        )
    ]
    errors = tl.tool_errors(tl.load(save(content)))
    assert tl.layouts.tool_use(errors).rows == [
        ["agent-a/shop", "agent", "refund", "2", "1", "50.0%", "0", "0"]
    ]


@pytest.mark.parametrize("analyze", [tl.tool_use, tl.tool_errors, tl.breakdown])
def test_a_run_without_messages_is_omitted_with_a_warning(save, analyze):
    content = build_one_trial_run(1)
    content["simulations"][0]["messages"] = []
    study = tl.load(save(content))
    with pytest.warns(tl.TaulensWarning, match="agent-a/shop: .* none are stored"):
        assert analyze(study).is_empty()
