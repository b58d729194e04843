import json
import shutil
from pathlib import Path

import polars as pl

import taulens as tl


def test_the_public_study_has_only_notes_and_is_of_an_older_release(data, cli, audit_paths):
    process = cli("audit", data / "study", "--format", "json")
    assert process.returncode == 0
    assert {row["severity"] for row in json.loads(process.stdout)} == {"note"}
    assert dict(tl.identity(tl.load(data / "study"))["domain", "task_release"].rows()) == {
        "airline": "v0.1.0 to v0.2.0",
        "retail": "v0.1.0 to v0.2.0",
        "telecom": "v0.1.0 to v1.0.1",
    }
    for reference in (data / "domains/airline", data / "domains", "v1.0.1"):
        drift = audit_paths(
            data / "study/gpt-4.1_airline.json", check="task-drift", reference=reference
        )
        assert drift["severity", "count"].rows() == [("warning", 6)]


def test_every_stored_verdict_is_reproduced_file_by_file(data):
    study = tl.load(data / "study", data / "runs", data / "submissions")
    rows = tl.audit(study, everything=True).filter(check="reward-mismatch")
    assert "found" not in rows["status"]
    for kind, total in (("communicate", 198), ("action", 2928)):
        assert rows.filter(pl.col("message").str.contains(f"Stored {kind}"))["count"].sum() == total


def test_toolorchestra_has_wrong_task_ids_and_another_user_model(data, cli):
    process = cli("audit", data / "submissions/toolorchestra", "--format", "json")
    rows = {(row["check"], row["severity"]): row["message"] for row in json.loads(process.stdout)}
    assert process.returncode == 1
    assert ("task-mismatch", "error") in rows
    assert "gpt-5 as the user model" in rows["claim-mismatch", "warning"]


def test_ironforge_claims_more_than_even_its_best_attempts(data, audit_paths):
    findings = audit_paths(data / "submissions/ironforge")
    message = findings.filter(severity="error", check="claim-mismatch")["message"].item()
    assert all(number in message for number in ("94", "28/50", "45/50"))
    assert "selective-retries" in findings["check"]


def test_button_reproduces_on_a_changed_policy(data, audit_paths):
    directory = data / "submissions/button"
    rows = dict(tl.audit(tl.load(directory), everything=True)["check", "message"].rows())
    assert rows["claim-mismatch"] == "airline: 38/50 and its cost reproduce."
    assert rows["claim-unchecked"].startswith("retail and telecom cannot be checked")
    assert "adds 1 line and removes 1" in rows["policy-drift"]
    drift = audit_paths(directory, check="policy-drift", reference=data / "domains-v0.2.0/airline")
    assert "wants to change or cancel the reservation" in drift["evidence"].item()


def test_the_entries_that_cite_the_paper_have_impossible_scores(data, audit_paths):
    paths = audit_paths(data / "leaderboard", check="impossible-score")["path"]
    entries = {Path(path).parent.name.partition("_")[0] for path in paths}
    assert entries >= {"claude-3-7-sonnet", "gpt-4-1", "gpt-4-1-mini", "o4-mini"}
    assert paths.n_unique() <= 12


def test_the_irregular_public_runs_are_reported_and_none_is_an_error(data, audit_paths):
    findings = audit_paths(data / "runs")
    messages = {
        (check, file): text for check, file, text in findings["check", "file", "message"].rows()
    }
    assert "same-run-a.json" in messages["duplicate-run", "same-run-b.json"]
    assert "66 of 200" in messages["incomplete-run", "partial-66-of-200.json"]
    repeats = messages["repeated-conversation", "telecom-solo-4-trials.json"]
    assert "only 6 distinct conversations among its 20" in repeats
    assert "error" not in findings["severity"]


def test_campus_splits_verify_with_either_line_ending_and_its_tasks_do_not(data, tmp_path):
    splits = Path(
        shutil.copytree(
            data / "domains/campus", tmp_path / "campus", copy_function=shutil.copyfile
        ),
        "split_tasks.json",
    )
    lf_content = splits.read_bytes().replace(b"\r\n", b"\n")
    for content in (lf_content, lf_content.replace(b"\n", b"\r\n")):
        splits.write_bytes(content)
        rows = tl.audit(tl.load(splits.parent), everything=True).filter(check="manifest-mismatch")
        status = dict(rows["file", "status"].rows())
        assert (status["split_tasks.json"], status["tasks.json"]) == ("passed", "found")


def test_runs_are_comparable_only_if_nothing_but_the_agent_differs(data):
    pairs = tl.comparability(tl.load(data / "study"))
    # gpt-4.1's solo run is from another commit than the other seven.
    assert pairs.filter("comparable").height == 3
    assert set(pairs.remove("comparable")["reasons"]) == {
        "mode\nstep limit",
        "mode\nstep limit\ngit commit",
        "git commit",
    }


def test_a_diff_separates_grading_from_wording(data):
    old, new = (tl.load(data / name / "airline") for name in ("domains-v0.2.0", "domains"))
    rows = tl.diff(old, new)
    actions = rows.filter(pl.col("detail").str.contains(r"(?m)^actions(:|\[\d+\]\.(name|arg))"))
    assert (actions.height, rows.filter(part="wording").height) == (11, 22)
    assert rows.filter(part="policy")["change"].to_list() == ["same"]


def test_tasks_embedded_with_their_defaults_equal_those_of_the_directory(data, audit_paths):
    assert audit_paths(data / "runs/v1.0-mock", reference=data / "domains/mock").is_empty()


def test_unmodified_output_of_tau2_2_has_no_error(data, cli):
    assert cli("audit", data / "tau2-2.0/matrix-mock-strong").returncode == 0
