import gzip
import json
import shutil
import zipfile

import pytest

import taulens as tl
from builders import (
    build_action,
    build_message,
    build_one_trial_run,
    build_run,
    build_simulation,
    build_task,
)


def format_lines(records):
    return "\n".join(map(json.dumps, records))


def build_rollout(index, reward, info, **fields):
    call = json.dumps({"id": "c", "name": "refund", "arguments": json.dumps({"order": "t0"})})
    completion = [
        build_message("assistant", "", tool_calls=[call]),
        build_message("tool", "Done", tool_call_id="c"),
    ]
    prompt = [build_message("system", "<policy>\nBe kind.\n</policy>"), build_message("user", "Hi")]
    row = {"example_id": index, "task": "default", "info": info, "reward": reward}
    return row | {"prompt": prompt, "completion": completion} | fields


@pytest.mark.parametrize("encode", [json.dumps, dict], ids=["text", "object"])
def test_verifiers_output_is_read_with_its_metadata(save, tmp_path, encode):
    error = {"error": "ModelError"}
    rollouts = [
        build_rollout(0, 1, encode(build_task("t0"))),
        build_rollout(1, 0, encode(build_task("t1"))),
        build_rollout(0, 1, encode(build_task("t0"))),
        build_rollout(1, 0, encode(build_task("t1")), error=error, completion=None),
    ]
    save(format_lines(rollouts), "eval/results.jsonl")
    arguments = {"domain": "shop", "user_model": "user-a", "user_api_key": "abcd1234abcd1234"}
    metadata = {"model": "m", "num_examples": 3, "rollouts_per_example": 2, "env_args": arguments}
    save(metadata, "eval/metadata.json")
    study = tl.load(tmp_path)
    columns = ("run", "user", "estimate", "n_tasks", "n_planned", "n_infra_errors")
    assert tl.summary(study)[columns].row(0) == ("m/shop", "user-a", 0.5, 2, 6, 1)
    assert tl.breakdown(study)["n_missed", "n_simulations"].rows() == [(1, 3)]
    assert study.skipped.is_empty()
    assert "abcd1234" not in str([study.runs.rows(), study.raw("m/shop")])


def test_verifiers_output_without_user_tool_calls_reports_no_missed_actions(save):
    info = build_task("t0", [build_action("reboot", "user")])
    study = tl.load(save(format_lines([build_rollout(0, 1, info)] * 2), "results.jsonl"))
    assert tl.breakdown(study).is_empty()
    assert "leaves out the user's tool calls" in study.runs["notes"].item()


@pytest.mark.parametrize("failed", [{"config": {"domain": "shop"}}, {"result": None}])
def test_a_nemo_rollout_without_a_result_is_an_infrastructure_error(save, failed):
    base = {"_ng_rollout_index": 0, "reward": 0}
    rows = [
        base
        | {"task": build_task("a"), "config": {"domain": "shop"}, "result": build_simulation("a")},
        base | {"task": build_task("b")} | failed,
    ]
    summary = tl.summary(tl.load(save(format_lines(rows), "r.jsonl")))
    assert summary["estimate", "n_tasks", "n_infra_errors"].rows() == [(0.5, 2, 1)]


def test_trials_that_number_the_rows_do_not_make_a_run_partial(save):
    episodes = [{"task_id": n, "trial": n, "reward": n % 2, "traj": []} for n in range(10)]
    summary = tl.summary(tl.load(save(episodes)))
    assert summary["estimate", "n_tasks", "partial"].rows() == [(0.5, 10, False)]


def write_directory_layout(directory):
    content = build_run({"a": [1, 0], "b": [1, 1]})
    (directory / "simulations").mkdir(parents=True)
    files = {f"simulations/{s['id']}.json.gz": s for s in content.pop("simulations")}
    for name, value in (files | {"results.json.gz": content}).items():
        (directory / name).write_bytes(gzip.compress(json.dumps(value).encode()))


def test_the_directory_layout_may_be_compressed_file_by_file(tmp_path):
    write_directory_layout(tmp_path / "run")
    assert tl.summary(tl.load(tmp_path))["k", "estimate"].rows() == [(1, 0.75), (2, 0.5)]


@pytest.mark.parametrize("archive_format", ["zip", "gztar"])
def test_an_archive_has_the_same_runs_as_its_directory(save, tmp_path, archive_format):
    write_directory_layout(tmp_path / "runs/first")
    second = build_one_trial_run(0, 1)
    save(second, "runs/second/results.json")
    save({"other": 1}, "runs/settings.json")
    archive = shutil.make_archive(tmp_path / "archive", archive_format, tmp_path / "runs")
    study = tl.load(archive)
    assert tl.summary(study).filter(k=1)["run", "estimate"].rows() == [
        ("agent-a/shop (first)", 0.75),
        ("agent-a/shop (second)", 0.5),
    ]
    assert study.sql("select count(*) from messages").item() == 12
    assert study.raw("agent-a/shop (second)")["simulations"] == second["simulations"]
    assert tl.load(archive, tmp_path / "runs").runs.height == 2


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"a/results.json": '{"info": {'}, r"r\.zip.*a/results\.json: unexpected end of file"),
        ({"notes.txt": "x"}, "nor an archive that contains one"),
        ({"a.json": " " * 2**28 + "{}"}, "decompresses to over 500 times"),
    ],
    ids=["truncated member", "no run", "over the limit"],
)
def test_a_bad_archive_is_rejected_with_its_cause(tmp_path, members, message):
    with zipfile.ZipFile(tmp_path / "r.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    with pytest.raises(tl.InputError, match=message):
        tl.load(tmp_path / "r.zip")


@pytest.mark.parametrize("directory", ["hallucination_review_checkpoints", "task_issues"])
def test_conversations_that_are_not_part_of_a_run_are_skipped(save, tmp_path, directory):
    save(build_one_trial_run(1), "run/results.json")
    save(build_simulation("t0", 0), f"run/{directory}/a.json")
    assert tl.summary(tl.load(tmp_path))["estimate"].to_list() == [1]


def test_ticks_take_precedence_over_chunked_messages_and_mark_the_run_as_voice(save):
    chunks = [("assistant", "Hel"), ("assistant", "lo"), ("user", "I need "), ("user", "help")]
    sides = {"assistant": "agent_chunk", "user": "user_chunk"}
    ticks = [{sides[role]: {"content": text}} for role, text in chunks]
    study = tl.load(
        save(
            build_simulation("a", messages=[build_message(*chunk) for chunk in chunks], ticks=ticks)
        )
    )
    assert study.simulations["n_turns"].item() == 2
    assert tl.user_errors(study)["n_assessed"].sum() == 0


def test_the_public_voice_simulation_has_28_turns(data):
    study = tl.load(data / "large/voice-simulation-with-review.json.zst")
    assert study.simulations["n_turns"].item() == 28


@pytest.mark.parametrize(("second_cost", "expected"), [(0.03, 0.05), (None, None)])
def test_only_the_scripted_greeting_may_lack_a_cost(save, second_cost, expected):
    content = build_one_trial_run(1)
    content["simulations"][0]["messages"] = [
        build_message("assistant", "Hi"),
        build_message("user", "Help", cost=0.01),
        build_message("assistant", "Yes", cost=0.02),
        build_message("user", "More", cost=0.01),
        build_message("assistant", "No", cost=second_cost),
    ]
    costs = tl.load(save(content)).simulations["agent_cost", "user_cost"].row(0)
    assert costs == pytest.approx((expected, 0.02))
