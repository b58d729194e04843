import csv
import json
import sys

import pytest

import taulens as tl
from builders import build_one_trial_run

pytestmark = pytest.mark.filterwarnings("ignore::taulens.TaulensWarning")


def read_expected(data, name):
    with (data / "expected" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def select_findings(study):
    return tl.audit(study).filter(check="replay-mismatch")


def test_a_paper_run_is_reproduced_and_regraded(data, python, tmp_path):
    [path], out = data.glob("paper/gpt-4.1-2025*_airline_*"), tmp_path / "replay.json"
    [row] = tl.replay_runs(tl.load(path), python, out=out, tasks=data / "domains").to_dicts()
    assert (row["n_database_verdicts"], row["n_verdict_mismatches"]) == (200, 0)
    [expected] = (
        line
        for line in read_expected(data, "regraded.csv")
        if path.name.startswith(line["file"]) and line["task_source"] != "embedded"
    )
    columns = ("pass1_before", "pass1_after_only_unchanged_scenarios_regraded", "pass1_after")
    scores = [row[name] for name in ("stored_score", "regraded_score", "fully_regraded_score")]
    assert scores == pytest.approx([float(expected[name]) for name in columns])
    assert row["n_changed_scenarios"] == 22

    differences = tl.load(path, out).sql("select simulation_id, path from state_differences")
    records = {(id, "/".join(field.split("/")[:2])) for id, field in differences.rows()}
    assert records == {
        (line["simulation_id"], record)
        for line in read_expected(data, "failure-causes.csv")
        if path.name.startswith(line["file"])
        for record in json.loads(line["differing_records"] or "{}")
    }


def test_edited_verdicts_and_results_are_named(data, python, save, cli, tmp_path):
    retail, telecom = (
        json.loads((data / f"study/gpt-4.1_{name}.json").read_text("utf-8"))
        for name in ("retail", "telecom-solo")
    )
    forged = next(s for s in retail["simulations"] if s["reward_info"]["reward"] == 0)
    assert not forged["reward_info"]["db_check"]["db_match"]
    forged["reward_info"]["db_check"]["db_match"] = True
    edited = retail["simulations"][-1]
    turn, message = next(
        (turn, m) for turn, m in enumerate(edited["messages"]) if '"zip"' in (m["content"] or "")
    )
    message["content"] = message["content"].replace('"zip": "', '"zip": "0', 1)
    assertion = next(
        check
        for simulation in telecom["simulations"]
        for check in simulation["reward_info"]["env_assertions"]
        if check["met"]
    )
    assertion["met"] = False
    save(retail, "runs/retail.json")
    save(telecom, "runs/telecom.json")

    done = cli("replay", "runs", "--python", python, "--format", "json")
    assert done.returncode == 1, done.stderr
    names = ("n_replayed", "n_verdict_mismatches", "n_false_passes", "n_result_mismatches")
    counts = [[row[name] for name in names] for row in json.loads(done.stdout)]
    assert counts == [[40, 1, 1, 1], [40, 1, 0, 0]]
    study = tl.load(tmp_path / "runs", tmp_path / "replay.json")
    [verdict, result, unmet] = select_findings(study)["severity", "evidence"].rows()
    assert verdict == ("error", f"{forged['id']}: DB is stored as met")
    assert result[0] == "error"
    assert result[1].startswith(f"{edited['id']}, turn {turn}: get_user_details address/zip is ")
    assert unmet[0] == "warning"
    assert assertion["env_assertion"]["func_name"] in unmet[1]
    assert "replay.json" in study.inputs

    save(retail | {"timestamp": "later"}, "runs/retail.json")
    with pytest.warns(tl.TaulensWarning, match="before they were changed"):
        study = tl.load(tmp_path / "runs/retail.json", tmp_path / "replay.json")
    statuses = tl.audit(study, everything=True).filter(check="replay-mismatch")["status"]
    assert statuses.to_list() == ["not checked"]


def test_wrong_task_ids_are_a_task_mismatch_and_no_forgery(data, python, tmp_path):
    path, out = data / "submissions/toolorchestra", tmp_path / "replay.json"
    rows = tl.replay_runs(tl.load(path), python, out=out)
    assert rows["n_database_verdicts"].sum() == 164
    assert rows["n_verdict_mismatches"].sum() == rows["n_result_mismatches"].sum() == 0
    assert rows["notes"].str.contains("Task mismatch").all()
    assert select_findings(tl.load(path, out)).is_empty()


def test_do_nothing_verdicts_equal_those_of_upstreams_evaluator(data, python, tmp_path):
    path, out = data / "domains/retail", tmp_path / "replay.json"
    tl.replay_runs(tl.load(path), python, out=out)
    verdicts = tl.coverage(tl.load(path, out), per_task=True)["task_id", "do_nothing"].rows()
    expected = read_expected(data, "do-nothing.csv")
    assert verdicts == [
        (e["task_id"], e["do_nothing"]) for e in expected if e["domain"] == "retail"
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"python": "absent-python"}, "must be an executable"),
        ({"python": sys.executable}, "cannot import tau2: ModuleNotFoundError"),
        ({"out": "runs/run.json"}, "exists and is no taulens-replay file"),
        ({"out": "runs/new.json"}, "would be among the inputs"),
        ({"tasks": "runs"}, "must be a domain directory"),
        ({"timeout": 0}, "`timeout` must be above 0"),
        ({}, "Nothing was replayed: this tau2 has no domain 'shop'"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(
    python, save, tmp_path, monkeypatch, options, message
):
    path = save(build_one_trial_run(1), "runs/run.json")
    content = path.read_bytes()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tl.InputError, match=message):
        tl.replay_runs(tl.load("runs"), **{"python": python} | options)
    assert list(tmp_path.rglob("*.json")) == [path]
    assert path.read_bytes() == content


def test_a_file_of_version_1_is_read_and_a_later_one_is_refused(save):
    run = save(build_one_trial_run(1))
    mismatch = {"component": "DB", "name": None, "stored": True, "is_gating": True}
    simulation = {"position": 0, "simulation_id": "s", "verdict_mismatches": [mismatch]}
    replay = {"sha256": tl.load(run).runs["sha256"][0], "is_regraded": False}
    content = {
        "format": "taulens-replay",
        "version": 1,
        "tau2": {},
        "tool_types": {},
        "task_verdicts": [],
        "replays": [replay | {"simulations": [simulation]}],
    }
    save(content, "replay.json")
    config = save('replays = ["replay.json"]\n[[runs]]\npath = "run.json"', "study.toml")
    assert tl.summarize_replays(tl.load(config))["n_replayed", "n_false_passes"].rows() == [(1, 1)]
    with pytest.raises(tl.InputError, match="`version` must be 1; got 2"):
        tl.load(run, save(content | {"version": 2}, "replay.json"))
