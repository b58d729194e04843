import json
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import taulens as tl
from builders import (
    build_action,
    build_call_message,
    build_message,
    build_run,
    build_simulation,
    build_task,
    build_tool_result,
)

LEND = ("lend_book", {"book_id": "b1", "borrower": "ada"}, "Lent.")
AVAILABLE = {"env_type": "assistant", "func_name": "is_available", "arguments": {"book_id": "b1"}}


def build_library_run(conversations, domain="library"):
    """Build a run from each conversation's gold calls, calls and stored database verdict."""
    run = build_run({name: [] for name in conversations}, domain=domain)
    run["tasks"] = []
    for name, (gold, calls, db_match) in conversations.items():
        actions = [build_action(tool, **arguments) for tool, arguments, _ in gold]
        run["tasks"].append(build_task(name, actions, reward_basis=["DB"]))
        messages = [build_message("assistant", "Hello.")]
        for tool, arguments, result in calls:
            messages += [build_call_message("assistant", tool, **arguments)]
            messages += [build_tool_result(result)]
        info = {"reward": int(db_match), "db_check": {"db_match": db_match}}
        run["simulations"].append(
            build_simulation(name, id=name, messages=messages, reward_info=info)
        )
    return run


@pytest.fixture
def replay(python, save, tmp_path, monkeypatch):
    """Replay a run in the fork, and return the summary with the study that includes the file."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "fork"))

    def replay_run(run, **options):
        path, out = save(run), tmp_path / "replay.json"
        with ThreadPoolExecutor(1) as executor:
            [row] = tl.replay_runs(
                tl.load(path, executor=executor), python, out=out, **options
            ).to_dicts()
        return row, tl.load(path, out)

    return replay_run


@pytest.mark.parametrize(
    ("domain", "lending_tool"),
    [("library", "lend_book"), ("library", "lend_from_copy"), ("unpicklable_library", "lend_book")],
)
def test_conversations_do_not_affect_each_other(replay, domain, lending_tool):
    read = ("get_book", {"book_id": "b1"}, '{"fee": 0, "borrower": null}')
    count = ("count_calls", {}, "1")
    remove = ("remove_book", {"book_id": "b2"}, "Removed.")
    fee, float_fee = (("set_fee", {"book_id": "b3", "fee": fee}, "Set.") for fee in (2, 2.0))
    conversations = {
        "a": ([LEND], [count, (lending_tool, *LEND[1:])], True),
        "b": ([LEND], [count, read], False),
        "c": ([], [remove], False),
        "d": ([fee], [float_fee], False),
        "e": ([remove], [read, remove], True),
    }
    row, study = replay(build_library_run(conversations, domain))
    assert (row["n_database_verdicts"], row["n_verdict_mismatches"]) == (5, 0)
    assert (row["n_results"], row["n_result_mismatches"]) == (8, 0)
    assert study.sql("select task_id, path, expected, actual from state_differences").rows() == [
        ("b", "books/b1/borrower", '"ada"', "null"),
        ("c", "books/b2", '{"borrower": null, "fee": 0}', None),
        ("d", "books/b3/fee", "2", "2.0"),
    ]


def test_a_misbehaving_tool_leaves_only_its_conversation_unassessed(replay):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        conversations = {
            action: ([], [("misbehave", {"action": action, "port": port}, "Done.")], True)
            for action in ("hang", "exit", "model", "connect", "spawn")
        }
        row, _ = replay(
            build_library_run(conversations | {"ok": ([LEND], [LEND], True)}), timeout=2
        )
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (row["n_simulations"], row["n_replayed"], row["n_verdict_mismatches"]) == (6, 1, 0)
    for reason in ("timeout of 2 seconds", "exited (7)", "call a model", "network", "a program"):
        assert reason in row["notes"]


def test_a_replay_supplies_tool_types_and_do_nothing_verdicts(replay, tmp_path):
    failing_gold = ("lend_book", {"book_id": "absent", "borrower": "ada"}, None)
    fee, float_fee = (("set_fee", {"book_id": "b3", "fee": fee}, "Set.") for fee in (2, 2.0))
    run = build_library_run(
        {
            "lend": ([LEND], [], False),
            "raises": ([failing_gold], [LEND], False),
            "fee": ([fee], [float_fee], False),
        }
    )
    run["tasks"] += [
        build_task("holds", [], env_assertions=[AVAILABLE], reward_basis=["ENV_ASSERTION"])
    ]
    _, study = replay(run)
    offline = tl.load(tmp_path / "run.json")
    assert set(tl.coverage(offline, per_task=True)["do_nothing"]) == {"undetermined"}
    assert set(tl.diagnose_failures(offline)["cause"]) == {"unexplained"}
    assert dict(tl.coverage(study, per_task=True)["task_id", "do_nothing"].rows()) == {
        "lend": "fails",
        "raises": "passes",
        "fee": "fails",
        "holds": "passes",
    }
    findings = tl.diagnose_failures(study, per_simulation=True)
    assert findings["task_id", "cause", "differing_fields"].rows() == [
        ("lend", "missing_write", "books/b1/borrower"),
        ("raises", "extra_write", "books/b1/borrower"),
        ("fee", "wrong_state", "books/b3/fee"),
    ]
    assert 'books/b1/borrower: expected "ada", actual null' in str(tl.show(study, "lend"))


def test_a_pass_is_checked_without_its_verdict_and_credentials_are_not_copied(replay, tmp_path):
    secret = "sk-proj-" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7" * 2
    run = build_library_run(
        {"bare": ([LEND], [], True), "edit": ([], [(*LEND[:2], secret)], False)}
    )
    del run["simulations"][0]["reward_info"]["db_check"]
    row, study = replay(run)
    assert (row["n_false_passes"], row["n_result_mismatches"]) == (1, 1)
    assert secret[:20] not in (tmp_path / "replay.json").read_text()
    # An environment that does not reproduce a task's conversations says nothing about the task.
    assert json.loads((tmp_path / "replay.json").read_text())["task_verdicts"] == []
    assert study.sql("from state_differences").is_empty()
