import copy

import pytest

import taulens as tl
from builders import (
    INFRA,
    build_call_message,
    build_message,
    build_run,
    build_simulation,
    build_tool_result,
)

SEEDS = [626729, 373753]


def build_valid_run():
    """Build two tasks of two trials, with every field that a check reads."""
    content = build_run({"a": [1, 1], "b": [1, 1]}, seed=300)
    for index, record in enumerate(content["simulations"]):
        criteria = content["tasks"][index // 2]["evaluation_criteria"]
        criteria |= {"communicate_info": ["1000"], "reward_basis": ["ACTION", "COMMUNICATE"]}
        record["messages"] = [
            *(build_message("assistant", "Hi"), build_message("user", f"Refund {index}")),
            *(
                build_call_message("assistant", "refund", order=record["task_id"]),
                build_tool_result("Done"),
            ),
            *(build_message("assistant", "You get $1,000."), build_message("user", "###STOP###")),
        ]
        record["reward_info"] |= {
            "reward_breakdown": {"ACTION": 1, "COMMUNICATE": 1},
            "action_checks": [
                {"action": copy.deepcopy(criteria["actions"][0]), "action_match": True}
            ],
            "communicate_checks": [{"info": "1000", "met": True}],
        }
        record |= {"seed": SEEDS[record["trial"]], "duration": 30 + index, "policy": "Be kind."}
        record |= {"start_time": f"2025-01-01T00:0{index}:00", "end_time": "2025-01-01T01:00:00"}
    content["simulation_index"] = [
        {"id": record["id"], "reward": 1} for record in content["simulations"]
    ]
    return content


def get_first_simulation(content):
    return content["simulations"][0]


def remove_index(change):
    return lambda content: (content.pop("simulation_index"), change(content))


FAULTS = [
    ("incomplete-run", remove_index(lambda c: c["simulations"].pop())),
    (
        "unscored-simulations",
        remove_index(lambda c: c["simulations"].__setitem__(0, build_simulation("a", INFRA))),
    ),
    ("duplicate-trial", lambda c: c["simulations"][1].update(trial=0, seed=SEEDS[0])),
    (
        "repeated-conversation",
        lambda c: c["simulations"][1].update(messages=get_first_simulation(c)["messages"]),
    ),
    (
        "task-mismatch",
        lambda c: c["tasks"][0]["evaluation_criteria"]["actions"][0].update(name="x"),
    ),
    ("index-mismatch", lambda c: c["simulation_index"][0].update(reward=0)),
    ("index-mismatch", lambda c: c["simulation_index"].pop()),
    ("seed-mismatch", lambda c: get_first_simulation(c).update(seed=7)),
    (
        "placeholder-times",
        lambda c: get_first_simulation(c).update(start_time="1970-01-01T00:00:00"),
    ),
    (
        "secret-in-config",
        lambda c: c["info"]["agent_info"].update(llm_args={"api_key": "sk-12345678"}),
    ),
    (
        "reward-mismatch",
        lambda c: get_first_simulation(c)["messages"][4].update(content="You get $900."),
    ),
    (
        "reward-mismatch",
        lambda c: get_first_simulation(c)["messages"][2]["tool_calls"][0].update(
            arguments={"order": "z"}
        ),
    ),
    (
        "reward-mismatch",
        lambda c: get_first_simulation(c)["reward_info"]["reward_breakdown"].update(ACTION=0),
    ),
    (
        "reward-mismatch",
        lambda c: get_first_simulation(c)["reward_info"]["reward_breakdown"].update(DB=0),
    ),
    ("reward-mismatch", lambda c: get_first_simulation(c).update(termination_reason="max_steps")),
    (
        "basis-mismatch",
        lambda c: get_first_simulation(c)["reward_info"]["reward_breakdown"].pop("ACTION"),
    ),
    (
        "policy-drift",
        lambda c: get_first_simulation(c).update(policy="Be kind.\nRefund everything."),
    ),
]


def test_a_valid_run_has_no_finding_and_passes_the_checks(save):
    rows = tl.audit(tl.load(save(build_valid_run())), everything=True)
    assert "found" not in rows["status"]
    assert set(rows.filter(status="passed")["check"]) >= {check for check, _ in FAULTS} - {
        "policy-drift"
    }


@pytest.mark.parametrize(("check", "inject_fault"), FAULTS, ids=[check for check, _ in FAULTS])
def test_an_injected_fault_is_found_by_its_check_alone(save, audit_paths, check, inject_fault):
    content = build_valid_run()
    inject_fault(content)
    findings = audit_paths(save(content))
    assert findings["check"].to_list() == [check]
    assert "sk-1234" not in str(findings.rows())


def test_the_findings_of_runs_that_are_audited_together_do_not_mix(save, audit_paths, tmp_path):
    for index, (_, inject_fault) in enumerate(FAULTS):
        content = build_valid_run()
        content["info"]["agent_info"]["llm"] = f"agent-{index}"
        inject_fault(content)
        save(content, f"runs/{index:02}.json")
    save(build_valid_run(), "runs/valid.json")
    # Only task-drift compares these runs with one another.
    findings = audit_paths(tmp_path / "runs").remove(check="task-drift")
    assert sorted(findings["file", "check", "count"].rows()) == [
        (f"{index:02}.json", check, 2 if check == "task-mismatch" else 1)
        for index, (check, _) in enumerate(FAULTS)
    ]


def test_an_incomplete_run_counts_a_repeated_id_once(save, audit_paths):
    content = build_run({"a": [1, 1], "b": [1, 0]})
    content["simulations"][3] = content["simulations"][2]
    assert audit_paths(save(content), check="incomplete-run")["message", "evidence"].rows() == [
        ("It holds 3 of 4 planned simulations.", "Tasks short of trials: b")
    ]


def test_a_run_without_simulations_is_incomplete(save, audit_paths):
    content = build_run({"a": [1]}) | {"simulations": []}
    assert audit_paths(save(content))["check", "count"].rows() == [("incomplete-run", 1)]


def test_a_copy_is_found_under_the_same_ids_or_new_ones_and_a_changed_reward_is_an_error(
    save, audit_paths
):
    content = build_valid_run()
    content.pop("simulation_index")
    original = save(content, "a.json")
    assert audit_paths(original, save(content, "b.json"))["check"].to_list() == ["duplicate-run"]
    for record in content["simulations"]:
        record["id"] += "-new"
    assert audit_paths(original, save(content, "b.json"))["severity", "count"].rows() == [
        ("warning", 4)
    ]
    get_first_simulation(content)["reward_info"] = {"reward": 0}
    assert audit_paths(original, save(content, "b.json"))["severity"].to_list() == ["error"]


def test_a_reviewed_copy_is_no_duplicate(save, audit_paths):
    content = build_valid_run()
    original = save(content, "results.json")
    get_first_simulation(content)["review"] = {"summary": "Fine."}
    assert audit_paths(original, save(content, "results_reviewed.json")).is_empty()


def test_runs_drift_in_grading_wording_and_policy_but_not_in_defaults(save, audit_paths):
    def audit_changed_run(change):
        content = build_run({"a": [1], "b": [1]}, agent="later")
        change(content["tasks"][0], content["info"]["environment_info"])
        rows = audit_paths(save(build_run({"a": [1], "b": [1]}), "a.json"), save(content, "b.json"))
        return rows.remove(check="repeated-conversation")["check", "severity"].rows()

    assert (
        audit_changed_run(
            lambda task, _: task["evaluation_criteria"].update(reward_basis=["COMMUNICATE", "DB"])
        )
        == []
    )
    assert audit_changed_run(
        lambda task, _: task["evaluation_criteria"].update(reward_basis=["DB"])
    ) == [("task-drift", "warning")]
    assert audit_changed_run(lambda task, _: task.update(ticket="Hurry.")) == [
        ("task-drift", "note")
    ]
    assert audit_changed_run(lambda _, domain: domain.update(policy="Be firm.")) == [
        ("policy-drift", "warning")
    ]


def test_an_accepted_error_is_a_note_with_its_reason(save, cli):
    content = build_valid_run()
    get_first_simulation(content)["termination_reason"] = "max_steps"
    save(content, "runs/a.json")
    rule = '[[accept]]\ncheck = "{}"\npath = "{}"\nreason = "Our fork grades these."'
    for check, path, status in (
        ("reward-mismatch", "runs/b*", 1),
        ("typo", "runs", 2),
        ("reward-mismatch", "runs", 0),
    ):
        process = cli("audit", save(rule.format(check, path), "study.toml"))
        assert process.returncode == status
    assert "Accepted: Our fork grades these." in process.stdout


def test_an_audit_hashes_the_files_again(save):
    study = tl.load(save(build_valid_run()), conversations=True)
    save(build_valid_run())
    with pytest.raises(tl.InputError, match="changed since it was loaded"):
        tl.audit(study)


@pytest.mark.parametrize("shared", ["times", "message times", "call ids", None])
def test_a_copy_is_a_warning_with_its_original_and_a_separate_trial_is_a_note(
    save, audit_paths, shared
):
    content = build_valid_run()
    original, repeat = content["simulations"][:2]
    if shared == "message times":
        original["messages"][0]["timestamp"] = "2025-01-01T00:00:01.5"
    elif shared == "call ids":
        original["messages"][2]["tool_calls"][0]["id"] = "call_9fKq2LmZx81RtY7bWc3N"
    elif shared == "times":
        repeat |= {key: original[key] for key in ("start_time", "duration")}
    repeat["messages"] = original["messages"]
    [row] = audit_paths(save(content), check="repeated-conversation").to_dicts()
    assert row["severity"] == ("warning" if shared else "note")
    assert ("inflate" in row["meaning"]) == bool(shared)
    assert row["simulation_ids"].splitlines() == [original["id"], repeat["id"]]


@pytest.mark.parametrize("evidence", ["header", "justification"])
def test_a_judged_communicate_check_is_not_regraded_by_substring(save, audit_paths, evidence):
    content = build_valid_run()
    get_first_simulation(content)["messages"][4]["content"] = "You get a thousand dollars."
    if evidence == "header":
        content["info"]["communicate_scoring"] = {"scorer": "semantic"}
    else:
        get_first_simulation(content)["reward_info"]["communicate_checks"][0]["justification"] = (
            "[llm_judge] Yes."
        )
    assert audit_paths(save(content)).is_empty()


@pytest.mark.parametrize(("verdict_count", "expected"), [(0, ["error"]), (1, ["error"]), (2, [])])
def test_a_pass_needs_a_verdict_for_each_assertion(save, audit_paths, verdict_count, expected):
    content = build_run({"a": [1]})
    criteria = {"nl_assertions": ["Names the fare.", "Names the pier."]}
    content["tasks"][0]["evaluation_criteria"] = criteria | {"reward_basis": ["NL_ASSERTION"]}
    get_first_simulation(content)["reward_info"]["nl_assertions"] = [{"met": True}] * verdict_count
    assert audit_paths(save(content), check="missing-verdict")["severity"].to_list() == expected


def test_passes_that_end_out_of_scope_are_reported(save, audit_paths):
    content = build_run({"a": [1], "b": [1], "c": [1], "d": [0]})
    for record in content["simulations"][1:]:
        record["messages"][-1]["content"] = "###OUT-OF-SCOPE###"
    summary = tl.summary(tl.load(save(content)))
    assert summary["n_out_of_scope_passes"].item() == 2
    assert "###OUT-OF-SCOPE###: 2" in summary["notes"].item()
    assert audit_paths(save(content), check="out-of-scope-pass")["count"].item() == 2


def test_no_check_both_passes_and_fails_in_one_file(save):
    content = build_valid_run()
    get_first_simulation(content)["messages"][4]["content"] = "You get $900."
    rows = tl.audit(tl.load(save(content), save(build_valid_run(), "good.json")), everything=True)
    check_rows = rows.filter(check="reward-mismatch")
    assert set(check_rows["file", "status"].rows()) == {
        ("run.json", "found"),
        ("good.json", "passed"),
    }
    scope = [row for row in tl.layouts.audit_scope(rows).rows if "reward-mismatch" in row[1]]
    assert {row[2] for row in scope} == {"only good.json"}
