"""Logs that Inspect writes, for a task that stores its conversation as inspect_evals' tau2 does."""

import subprocess
import sys

import pytest

import taulens as tl

pytest.importorskip("inspect_ai")

EVALUATION_SCRIPT = """
import sys
from inspect_ai import Task, eval, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageAssistant, ChatMessageTool, ModelOutput
from inspect_ai.model import ModelUsage, get_model
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import solver
from inspect_ai.tool import ToolCall

@solver
def run_conversation(prefix=""):
    async def solve(state, generate):
        if state.sample_id == "error":
            raise RuntimeError("lost")
        call = ToolCall("c1", prefix + "cancel_reservation", {"id": "X"})
        turns = [
            ("user", (await generate(state)).output.message),
            ("assistant", ChatMessageAssistant(content="", tool_calls=[call])),
            ("assistant", ChatMessageTool(content="Cancelled", tool_call_id="c1")),
            ("user", ChatMessageAssistant(content="Thanks ###STOP###")),
        ]
        entries = [{"role": role, "message": message.model_dump()} for role, message in turns]
        state.store.set("StoredAgentState:AirlineAgent:trajectory", entries)
        return state
    return solve

@scorer(metrics=[accuracy()])
def score_first_epoch():
    async def score(state, target):
        return Score(value="C" if state.sample_id == "easy" or state.epoch == 1 else "I")
    return score

def generate_reply(*_):
    output = ModelOutput.from_content("mockllm", "Cancel my flight, please.")
    output.usage = ModelUsage()
    return output

gold = {"actions": [{"name": "cancel_reservation", "arguments": {"id": "X"}}]}
samples = [
    Sample("Begin.", id=name, metadata={"task": {"id": name, "evaluation_criteria": gold}})
    for name in ("easy", "flaky", "error")
]
for log_format in ("eval", "json"):
    airline = Task(
        samples, solver=run_conversation(), scorer=score_first_epoch(),
        name="tau2_airline", epochs=2,
    )
    model = get_model("mockllm/model", custom_outputs=generate_reply)
    options = {"fail_on_error": False, "display": "none"}
    eval(airline, model=model, log_dir=sys.argv[1] + log_format, log_format=log_format, **options)

@task
def tau2_banking(retrieval_config="grep", message_limit=None, shuffle=True):
    return Task(samples[:1], solver=run_conversation("banking_"), scorer=score_first_epoch())

for arguments in ({}, {"retrieval_config": "full_kb", "message_limit": 30, "shuffle": False}):
    eval(tau2_banking(**arguments), model=model, log_dir=sys.argv[1] + "banking", **options)
"""


def test_both_log_formats_have_scores_infra_errors_and_tool_calls(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    subprocess.run(
        [sys.executable, "-c", EVALUATION_SCRIPT, f"{tmp_path}/"], check=True, cwd=tmp_path
    )
    for log_format in ("eval", "json"):
        study = tl.load(tmp_path / log_format)
        rows = tl.summary(study)["agent", "domain", "estimate", "n_infra_errors"].rows()
        assert rows == [
            ("mockllm/model", "airline", 0.5, 2),
            ("mockllm/model", "airline", pytest.approx(1 / 3), 2),
        ]
        assert tl.breakdown(study)["item", "n_missed", "n_simulations"].rows() == [
            ("cancel_reservation", 0, 4)
        ]
        assert set(study.sql("select result from tool_calls")["result"]) == {"Cancelled"}
    banking = tl.load(tmp_path / "banking")
    assert tl.breakdown(banking)["n_missed"].to_list() == [0, 0]
    assert tl.comparability(banking)["reasons"].item() == "retrieval settings\nconditions"


def test_a_missing_inspect_package_is_reported_with_its_install_command(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai.log", None)
    with pytest.raises(tl.InputError, match="pip install inspect-ai"):
        tl.load(save({"version": 2, "eval": {}, "plan": {}}))
