import taulens as tl
from builders import UNGRADED, build_one_trial_run, build_run, build_task


def test_notes_have_codes_and_the_order_of_the_notes_column(save, tmp_path):
    content = build_run({"a": [1, UNGRADED], "b": [0.5]})
    save(content, "a.json")
    save(content, "b.json")
    save(build_one_trial_run(1, domain="bank"), "c.json")
    save('{"info": ', "truncated.json")
    study = tl.load(tmp_path, skip_unreadable=True)
    unreadable = ("unreadable-files", "Left out of the study as unreadable: truncated.json.")
    expected = [
        ("partial-run", "Partial run: 3 of 4 planned simulations."),
        ("ungraded", "Ungraded, so left out of the score: 1 simulation."),
        (
            "fractional-reward",
            "Counted as failures, since only a reward of 1 passes: 1 simulation with a reward "
            "that is neither 0 nor 1.",
        ),
        ("duplicate-file", "Counted once: b.json is the same file."),
        unreadable,
    ]
    assert study.notes.rows() == [
        ("agent-a/bank", *unreadable),
        *(("agent-a/shop", *note) for note in expected),
    ]
    assert study.runs["notes"].to_list() == [unreadable[1], "\n".join(m for _, m in expected)]
    assert study.filter(domain="shop").sql("select code, message from notes").rows() == expected


def test_a_run_without_notes_has_an_empty_notes_column(save):
    study = tl.load(save(build_one_trial_run(1)))
    assert study.runs["notes"].to_list() == [""]
    assert study.sql("from notes").shape == (0, 3)


def test_a_missing_task_and_an_undefined_task_are_both_noted(save):
    study = tl.load(
        save(build_one_trial_run(1, 1) | {"tasks": [build_task("t0"), build_task("t9")]})
    )
    assert study.notes["code", "message"].rows() == [
        ("partial-run", "Partial run: 1 of 2 planned simulations."),
        ("undefined-tasks", "Simulated, but not defined in the file: 1 task."),
    ]


def test_the_earned_note_is_first_and_is_not_repeated(save):
    content = build_one_trial_run(1, UNGRADED, 1)
    content["tasks"][2] = build_task("t2", [])
    tool_types = save("tool,mutates_state\nrefund,true\n", "types.csv")
    study = tl.load(save(content), tool_types=tool_types).earned().earned()
    assert study.notes["code"].to_list() == ["earned-tasks-only", "ungraded"]
    assert study.runs["notes"].item().splitlines() == [
        "Earned tasks only: 2 of 3. A do-nothing agent passes 1.",
        "Ungraded, so left out of the score: 1 simulation.",
    ]
