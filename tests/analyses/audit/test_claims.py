import pytest

from builders import INFRA, build_one_trial_run, build_run


def build_submission(domain="shop", notes="", **scores):
    methodology = {"user_simulator": "openai/user-a-2025-01-01", "notes": notes}
    return {"model_name": "Agent A (high)", "results": {domain: scores}, "methodology": methodology}


@pytest.fixture
def audit_claim(save, audit_paths, tmp_path):
    def run_audit(claim, *runs):
        save(claim, "entry/submission.json")
        for index, content in enumerate(runs):
            save(content, f"entry/trajectories/{index}.json")
        rows = audit_paths(tmp_path / "entry")
        ignored = rows["check"].is_in(["repeated-conversation", "unscored-simulations"])
        return rows.remove(ignored)["check", "severity"].rows()

    return run_audit


@pytest.mark.parametrize(
    ("claimed", "is_reproduced"),
    [(67, True), (66.7, True), (66.67, True), (66.6, False), (67.0, False)],
)
def test_a_claim_is_checked_at_its_printed_precision(audit_claim, claimed, is_reproduced):
    expected = [] if is_reproduced else [("claim-mismatch", "error")]
    assert audit_claim(build_submission(pass_1=claimed), build_one_trial_run(1, 1, 0)) == expected


@pytest.mark.parametrize(
    ("content", "severity"),
    [
        (build_one_trial_run(1, mode="solo"), "error"),
        (build_one_trial_run(1, INFRA), "warning"),
        (build_one_trial_run(1, agent="agent-a-mini"), "warning"),
        (build_run({"a": [1, 1]}), "warning"),
    ],
    ids=["mode", "dropped infrastructure errors", "model", "trials"],
)
def test_a_claim_is_checked_against_the_settings_of_its_run(audit_claim, content, severity):
    assert audit_claim(build_submission(pass_1=100, notes="One trial."), content) == [
        ("claim-mismatch", severity)
    ]


def test_a_claim_on_part_of_the_base_split_is_an_error(save, audit_paths):
    save(
        build_run({str(index): [index % 2] for index in range(20)}, domain="airline"),
        "entry/run.json",
    )
    path = save(build_submission("airline", pass_1=50.0), "entry/submission.json")
    assert audit_paths(path.parent, check="claim-mismatch")["severity", "message"].rows() == [
        ("error", "airline: The run scores 20 of the 50 tasks of the base split.")
    ]


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({"pass_1": 66.7, "pass_2": 33.3}, None),
        ({"pass_2": 44.4}, "pass^2 of 44.4%; its fullest run scores 33.3% (4/6 pass)."),
        ({"pass_4": 0}, "pass^4 of 0%, but not every task has 4 trials that can be told apart."),
    ],
)
def test_a_claim_is_checked_against_the_unbiased_pass_k(save, audit_paths, scores, expected):
    save(build_run({"a": [1, 1, 0], "b": [0, 1, 1]}), "entry/run.json")
    path = save(build_submission(**scores), "entry/submission.json")
    messages = audit_paths(path.parent, check="claim-mismatch")["message"].to_list()
    assert messages == ([f"shop: It claims {expected}"] if expected else [])


def test_retries_of_failed_tasks_are_reported(audit_claim):
    assert audit_claim(
        build_submission(pass_1=100), build_run({"a": [1], "b": [0]}), build_run({"b": [1]})
    ) == [
        ("claim-mismatch", "error"),
        ("selective-retries", "warning"),
    ]


@pytest.mark.parametrize(
    ("scores", "notes", "severity"),
    [
        ({"pass_1": 56.5, "pass_2": 46.33}, "4 trials", None),
        ({"pass_1": 56.4}, "", None),
        ({"pass_1": 56.4}, "four trials", "error"),
        ({"pass_1": 56.1}, "", "warning"),
        ({"pass_1": 50.0, "pass_2": 52.0}, "", "error"),
    ],
)
def test_a_score_must_be_reachable_on_fifty_tasks(audit_claim, scores, notes, severity):
    expected = [("impossible-score", severity)] if severity else []
    assert audit_claim(build_submission("airline", notes, **scores)) == expected


def test_two_entries_with_all_the_same_scores_are_noted(save, audit_paths, tmp_path):
    for name, last in (("a", 70), ("b", 70), ("c", 68)):
        claim = build_submission("airline", pass_1=84, pass_2=78, pass_3=73.5, pass_4=last)
        save(claim, f"{name}/submission.json")
    assert audit_paths(tmp_path)["check", "file"].rows() == [
        ("duplicate-claim", "b/submission.json")
    ]


@pytest.mark.parametrize(
    ("task_count", "severity"), [(113, "warning"), (109, "warning"), (107, "error")]
)
def test_a_score_that_fits_with_up_to_5_percent_of_tasks_dropped_is_a_warning(
    save, audit_paths, task_count, severity
):
    claim = build_submission("retail", "1 trial.", pass_1=100 * 70 / task_count)
    [row] = audit_paths(save(claim, "entry/submission.json")).to_dicts()
    assert (row["check"], row["severity"]) == ("impossible-score", severity)
    assert (f"70 of {task_count}" in row["message"]) == (severity == "warning")
