import json

import polars as pl
import pytest

import taulens as tl
from builders import build_call_message, build_message, build_one_trial_run, build_tool_result
from reviewers import build_run_with_user_texts

PYTHON_FILE = """
import polars as pl
import taulens as tl

@tl.register_detector(actor="user", assessed="from simulations where task_id <> 't3'")
def detect_shouting(study):
    messages = study.sql("from messages where role = 'user'")
    return messages.filter(pl.col("content").str.contains("!")).rename({"content": "evidence"})
"""
SQL_FILE = "select run, simulation_id, turn from messages where content = 'Hi.' and task_id = 't0'"


@pytest.fixture
def path(save):
    return save(build_run_with_user_texts(["Now!", "Please.", "Thanks.", "Go!"]), "runs/run.json")


def test_detectors_get_rates_agreement_and_transcript_marks(path, save, cli):
    files = [save(PYTHON_FILE, "mine.py"), save(SQL_FILE, "Curt greeting.sql")]
    ids = tl.load(path).simulations["simulation_id"]
    rows = [
        f"{ids[0]},agent,curt_greeting",
        f"{ids[1]},agent,curt_greeting",
        f"{ids[2]},agent,none",
    ]
    labels = save("\n".join(["simulation_id,actor,kind", *rows]), "labels.csv")
    study = tl.load(path, detectors=files, labels=labels)
    rates = tl.run_detectors(study).filter(pl.col("source").str.starts_with("detector:"))
    assert rates["kind", "actor", "n_assessed", "estimate"].rows() == [
        ("shouting", "user", 3, pytest.approx(1 / 3)),
        ("curt_greeting", "agent", 4, 0.25),
    ]
    assert rates["conf_low", "conf_high"].row(1) == pytest.approx((0.0063, 0.8059), abs=1e-4)
    user_rates = tl.user_errors(study).remove(source="rules")
    assert user_rates["source", "estimate"].rows() == [
        ("detector:shouting", value) for value in (pytest.approx(1 / 3), None, None)
    ]
    pair = tl.agreement(study, kind="curt_greeting").row(0, named=True)
    assert (pair["n_both"], pair["n_only_first"], pair["n_neither"]) == (1, 1, 1)
    assert "Now!\n     FLAG  shouting (detector:shouting). Now!" in str(tl.show(study, task="t0"))
    assert "mine.py" in study.inputs
    done = cli("detect", "runs", "--detectors", "mine.py", "--format", "json")
    assert "shouting" in {row["kind"] for row in json.loads(done.stdout)}


def test_a_file_is_run_only_for_a_study_that_names_it(path, save):
    tl.run_detectors(tl.load(path, detectors=save(PYTHON_FILE, "mine.py")))
    save("raise SystemExit", "runs/detectors.py")
    assert "shouting" not in tl.run_detectors(tl.load(path.parent))["kind"]


def test_a_registered_function_applies_to_every_study(path, monkeypatch):
    monkeypatch.setattr("taulens.detection.custom._process_detectors", {})
    study = tl.load(path)
    for count, query in ((1, SQL_FILE), (4, "from simulations")):
        tl.register_detector(lambda _, query=query: query, kind="mine")
        assert tl.run_detectors(study).filter(kind="mine")["n_affected"].to_list() == [count]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.py", "1 +", "a.py: SyntaxError"),
        ("a.py", "x = 1", "no function with @tl.register_detector"),
        ("a.sql", "select 1 as run", "must have the columns run and simulation_id"),
        ("a.sql", "select 'r' as run, 's' as simulation_id", "has no `run` and `simulation_id`"),
        ("a.sql", "select *, 'bad' as severity from simulations", "`severity` must be"),
    ],
)
def test_a_faulty_detector_is_named(path, save, name, content, message):
    with pytest.raises(tl.InputError, match=message):
        tl.run_detectors(tl.load(path, detectors=save(content, name)))


@pytest.mark.parametrize(
    ("question", "answer", "policy", "expected"),
    [
        ("What is your email?", "It is a@b.c.", "Get explicit confirmation.", [(1, 1)]),
        ("Shall I proceed?", "Yes.", "Get explicit confirmation.", [(0, 1)]),
        ("What is your email?", "It is a@b.c.", "Be kind.", []),
    ],
)
def test_a_write_needs_confirmation_only_if_the_policy_says_so(
    save, question, answer, policy, expected
):
    run = build_one_trial_run(1, environment_info={"domain_name": "retail", "policy": policy})
    run["simulations"][0]["messages"] = [
        build_message("user", "Hello, I need to cancel my order."),
        build_message("assistant", question),
        build_message("user", answer),
        build_call_message("assistant", "cancel_pending_order"),
        build_tool_result("Done."),
    ]
    rates = tl.run_detectors(tl.load(save(run))).filter(kind="unconfirmed_write")
    assert rates["n_affected", "n_assessed"].rows() == expected
