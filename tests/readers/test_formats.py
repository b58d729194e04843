import csv
import gzip
import io
import json
import random
from compression import zstd

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taulens as tl
from builders import build_one_trial_run, build_run, build_simulation
from taulens.grading.modes import MODES
from taulens.readers import tau2
from taulens.synthetic import PlantedParameters, generate_run


def load_summary(*paths):
    return tl.summary(tl.load(*paths))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tau-bench-v1/gpt-4o-airline.json", [0.42, 0.273, 0.22, 0.2]),
        ("tau-bench-v1/crashed-episodes.json", [0]),
        ("bare-simulation-list.json", [0.98]),
        ("campus-rewards.csv", [0.975, 0.95, 0.925, 0.9]),
        ("nemo-gym-rollouts.jsonl", [1, 1, 1]),
        ("voice-directory", [None]),
    ],
)
def test_public_files_have_their_reference_scores(data, name, expected):
    assert load_summary(data / "formats" / name)["estimate"].to_list() == pytest.approx(
        expected, abs=5e-4
    )


def test_a_file_without_task_ids_has_a_mean_reward_and_no_task_scores(data):
    study = tl.load(data / "formats/no-task-ids.json")
    assert tl.summary(study)["mean_reward", "conf_low"].rows() == [(0.56, None)]
    assert tl.task_scores(study).is_empty()


def test_a_run_template_is_rejected(data):
    with pytest.raises(tl.InputError, match="a template of a run"):
        tl.load(data / "formats/schema-template.json")


def test_rollouts_of_several_domains_are_split_into_runs_with_separate_conversations(data):
    study = tl.load(data / "formats/nemo-gym-rollouts.jsonl", agent="mine")
    counts = study.sql(
        "select run, count(distinct simulation_id) from messages group by 1 order by 1"
    )
    assert counts.rows() == [("mine/airline", 1), ("mine/retail", 1), ("mine/telecom", 3)]
    assert study.raw("mine/airline", study.simulations["simulation_id"][0])["task"]["id"] == "26"


def test_a_single_tau_bench_episode_has_its_calls_and_gold_actions(data, save):
    episode = json.loads((data / "formats/tau-bench-v1/gpt-4o-airline.json").read_bytes())[2]
    study = tl.load(save(episode))
    name, arguments, result = study.sql(
        "select name, arguments, result from tool_calls order by turn"
    ).row(0)
    assert (name, json.loads(arguments)) == ("get_user_details", {"user_id": "omar_davis_3817"})
    assert "Omar" in result
    assert study.gold_actions.height == len(episode["info"]["task"]["actions"])


def test_a_domain_directory_supplies_tasks_only_of_the_version_that_graded_the_run(data, save):
    content = json.loads((data / "study/gpt-4.1_airline.json").read_bytes())
    bare = save(content["simulations"])
    assert load_summary(bare, data / "domains-v0.2.0/airline")["domain", "floor"].row(0) == (
        "airline",
        0.3,
    )
    other = load_summary(bare, data / "domains/airline").row(0, named=True)
    assert other["floor"] is None
    assert "is not used" in other["notes"]


def test_ticks_merge_into_turns_through_pauses_and_overlaps(save):
    def build_tick(agent=None, user=None, **fields):
        chunks = {"agent_chunk": agent, "user_chunk": user}
        return {side: {"content": text} for side, text in chunks.items()} | fields

    calls = {
        "agent_tool_calls": [{"id": "1", "name": "look"}],
        "agent_tool_results": [{"role": "tool", "id": "1", "content": "Found"}],
    }
    ticks = [
        build_tick("Hel"),
        build_tick(),
        build_tick("lo", "I ne"),
        build_tick("!", "ed help"),
        build_tick(**calls),
        build_tick("Done"),
    ]
    content = build_one_trial_run(1)
    content["simulations"][0] |= {"messages": None, "ticks": ticks}
    assert tl.load(save(content)).sql(
        "select role, content from messages order by turn"
    ).rows() == [
        ("assistant", "Hel"),
        ("user", "I need help"),
        ("assistant", "lo!"),
        ("assistant", None),
        ("tool", "Found"),
        ("assistant", "Done"),
    ]


def test_a_field_with_another_type_is_skipped_with_a_note(save):
    content = build_run({7: [1, 0]})
    content["simulations"][0] |= {
        "agent_cost": {"usd": 1},
        "termination_reason": "hung_up",
        "fork_field": 1,
    }
    content["simulations"][0]["reward_info"]["nl_assertions"] = ["kind"]
    row = load_summary(save(content)).row(0, named=True)
    assert (row["estimate"], row["agent_cost"]) == (0.5, None)
    assert "agent_cost, nl_assertions" in row["notes"]


@pytest.mark.parametrize(
    ("override", "field"), [({"description": 5}, "description"), ({"id": [1]}, "tasks")]
)
def test_task_definitions_with_another_type_do_not_prevent_scoring(save, override, field):
    content = build_one_trial_run(1, 0)
    content["tasks"][0] |= override
    row = load_summary(save(content)).row(0, named=True)
    assert row["estimate"] == 0.5
    assert f"tau2's: {field}" in row["notes"]


def test_a_column_map_takes_precedence_over_the_simulation_format(save):
    records = [{"task_id": "a", "messages": [], "reward": 1, "strict": 0}]
    path = save(records)
    assert load_summary(path)["estimate"].item() == 1
    assert tl.summary(tl.load(path, column_map={"reward": "strict"}))["estimate"].item() == 0


@pytest.mark.parametrize("layout", ["array", "lines"])
def test_several_results_objects_in_one_file_are_separate_runs(save, layout):
    contents = [build_one_trial_run(1, agent="a"), build_one_trial_run(0, agent="b")]
    path = save(contents if layout == "array" else encode_json_lines(contents).decode())
    assert load_summary(path)["agent", "estimate"].rows() == [("a", 1), ("b", 0)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_excel_csv_export_excludes_ungraded_rows(tmp_path, encoding):
    text = (
        "Résultats\r\n\r\nModel;Task ID;Trial;Reward;\r\n"
        "Zoé;007;0;1,0\r\n;;;\r\nZoé;007;1;0,0\r\nZoé;7;0;Ungradable\r\nZoé;8;0;\r\n"
    )
    (tmp_path / "r.CSV").write_bytes(text.encode(encoding))
    assert load_summary(tmp_path)["estimate", "n_tasks", "n_ungraded"].row(0) == (0.5, 1, 2)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,0,high", "row 2: the reward 'high'"),
        ("Total,,57", "row 2: the reward '57'"),
        ("a,0,0,5", "row 2 has more cells"),
        (",0,1", "task_id is blank"),
    ],
)
def test_an_invalid_cell_is_reported_with_its_row(save, row, message):
    with pytest.raises(tl.InputError, match=message):
        tl.load(save(f"task,trial,reward\n{row}\n", "r.csv"))


def test_runs_with_equal_simulation_ids_are_not_duplicates(save):
    paths = []
    for agent in "ab":
        content = build_one_trial_run(agent=agent) | {
            "simulations": [build_simulation("t", id=0, start_time=None)]
        }
        paths.append(save(content, f"{agent}.json"))
    assert load_summary(*paths)["n_simulations"].to_list() == [1, 1]


def encode_json_lines(records):
    return "\r\n".join(map(json.dumps, records)).encode()


def build_reward_rows(content):
    header = content["info"]
    mode = {"llm_agent": "default", "llm_agent_solo": "solo", "llm_agent_gt": "oracle-plan"}.get(
        header["agent_info"]["implementation"], "oracle-plan-solo"
    )
    names = {
        "agent": header["agent_info"]["llm"],
        "domain": header["environment_info"]["domain_name"],
        "mode": mode,
    }
    return [
        names | {"task_id": s["task_id"], "trial": s["trial"], "reward": s["reward_info"]["reward"]}
        for s in content["simulations"]
    ]


def encode_csv(content):
    text = io.StringIO()
    writer = csv.DictWriter(text, build_reward_rows(content)[0], delimiter=";")
    writer.writeheader()
    writer.writerows(build_reward_rows(content))
    return text.getvalue().encode()


def encode_parquet(content):
    pl.DataFrame(build_reward_rows(content)).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def encode_wrapped_simulations(content):
    tasks = {task["id"]: task for task in content["tasks"]}
    records = [{"task": tasks[s["task_id"]], "simulation": s} for s in content["simulations"]]
    return encode_json_lines([{"info": content["info"]}, *records])


LOSSLESS_ENCODERS = {
    "sorted.json": lambda content: json.dumps(content, sort_keys=True, indent=1).encode(
        "utf-8-sig"
    ),
    "packed.json.gz": lambda content: gzip.compress(json.dumps(content).encode()),
    "packed.json.zst": lambda content: zstd.compress(json.dumps(content).encode()),
    "lines.json": encode_wrapped_simulations,
}
SCORE_ENCODERS = {
    "bare.json": lambda content: json.dumps(content["simulations"]).encode(),
    "table.csv": encode_csv,
    "table.parquet": encode_parquet,
    "table.jsonl": lambda content: encode_json_lines(build_reward_rows(content)),
}


@pytest.mark.parametrize("seed", range(4))
def test_any_study_gives_the_same_tables_in_every_format_and_order(
    seed, save, tmp_path, monkeypatch
):
    rng = random.Random(seed)
    sizes = {"n_tasks": rng.randint(3, 12), "n_trials": rng.randint(1, 4)}
    content = generate_run(
        "a", MODES[seed], PlantedParameters(rng.uniform(-1, 2), 0.3), seed=seed, **sizes
    )
    original = tl.load(save(content), conversations=True)

    def load_shuffled(name, encode):
        rng.shuffle(content["simulations"])
        (tmp_path / name).write_bytes(encode(content))
        return tl.load(tmp_path / name, conversations=True)

    lossless_studies = [load_shuffled(*item) for item in LOSSLESS_ENCODERS.items()]
    monkeypatch.setattr(tau2, "LARGE_BYTES", 0)
    monkeypatch.setattr("taulens.store.convert._BATCH_MESSAGES", 50)
    lossless_studies.append(
        load_shuffled("large.json", lambda content: json.dumps(content).encode())
    )
    for study in lossless_studies:
        for table in ("tasks", "gold_actions", "simulations", "messages", "tool_calls", "checks"):
            query = f"from {table} order by all"
            assert_frame_equal(study.sql(query), original.sql(query))
    columns = ("k", "estimate", "conf_low", "conf_high", "n_tasks", "n_simulations")
    for study in [*lossless_studies, *(load_shuffled(*item) for item in SCORE_ENCODERS.items())]:
        assert_frame_equal(tl.summary(study).select(columns), tl.summary(original).select(columns))
