import io
import json
import random

import openpyxl
import polars as pl
import pytest

import taulens as tl
from builders import build_message


def format_csv(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def get_scores(path, **options):
    return dict(tl.summary(tl.load(path, **options)).filter(k=1)["run", "estimate"].rows())


def build_two_arms(first, second, trials=1):
    """Return rows of value, task and reward, where `first` always passes and `second` never."""
    arms = ((first, 1), (second, 0))
    return [
        (value, task, reward) for value, reward in arms for task in range(4) for _ in range(trials)
    ]


@pytest.mark.parametrize("agent", ["llm_agent", "my-scaffold"])
def test_models_under_one_agent_are_separate_runs(save, agent):
    rows = [(agent, *row) for row in build_two_arms("a", "b")]
    summary = tl.summary(tl.load(save(format_csv("agent,model,task_id,reward", rows), "r.csv")))
    assert summary["agent", "k", "estimate"].rows() == [("a", 1, 1), ("b", 1, 0)]


@pytest.mark.parametrize("heading", ["condition", "Temperature", "checkpoint"])
def test_a_condition_column_splits_runs_and_is_the_change(save, heading):
    study = tl.load(save(format_csv(f"{heading},task_id,reward", build_two_arms(1, 2)), "r.csv"))
    name = heading.lower()
    assert dict(tl.summary(study)["run", "estimate"].rows()) == {
        f"unnamed/unknown ({name} 1)": 1,
        f"unnamed/unknown ({name} 2)": 0,
    }
    gaps = tl.compare(*map(study.select, study.runs["run"]))
    assert gaps["change"].item().startswith(f"Condition {name}")


@pytest.mark.parametrize("trials", [1, 3])
def test_an_unknown_separating_column_must_be_declared(save, trials):
    path = save(format_csv("scaffold,task_id,reward", build_two_arms("x", "y", trials)), "r.csv")
    with pytest.raises(tl.InputError, match=r"'scaffold'.*condition=scaffold.*trial=scaffold"):
        tl.load(path)
    assert list(get_scores(path, column_map={"condition": "scaffold"}).values()) == [1, 0]
    assert list(get_scores(path, column_map={"trial": "scaffold"}).values()) == [0.5]


def test_a_condition_on_part_of_the_tasks_is_not_pooled(save):
    rows = [("x", task, 1) for task in range(40)] + [("y", task, 0) for task in range(4)]
    with pytest.raises(tl.InputError, match="'scaffold'"):
        tl.load(save(format_csv("scaffold,task_id,reward", rows), "r.csv"))


@pytest.mark.parametrize("seed", range(10))
def test_columns_that_describe_outcomes_do_not_split_trials(save, seed):
    rng = random.Random(seed)
    rows = [
        (
            task,
            rng.randint(0, 1),
            rng.randint(5, 30),
            rng.choice("aaab"),
            rng.choice("ab"),
            task % 2,
        )
        for task in range(20)
        for _ in range(2 + seed % 3)
    ]
    path = save(format_csv("task_id,reward,steps,why,db,language", rows), "r.csv")
    assert list(get_scores(path).values()) == [
        pytest.approx(sum(row[1] for row in rows) / len(rows))
    ]


@pytest.mark.parametrize("heading", ["seed", "epoch", "rollout"])
@pytest.mark.parametrize("is_shared", [True, False])
def test_seeds_epochs_and_rollouts_number_the_trials(save, heading, is_shared):
    rows = [
        (task, 2**40 + trial + (0 if is_shared else 10 * task), int(trial == 0))
        for task in range(3)
        for trial in range(2)
    ]
    study = tl.load(save(format_csv(f"task_id,{heading},reward", rows), "r.csv"))
    assert study.simulations["trial"].to_list() == [0, 1] * 3
    assert study.runs["num_trials"].item() == 2


@pytest.mark.parametrize(
    ("header", "tasks", "expected"),
    [
        ("model,run", "abcd", {"m/unknown": 0.5}),
        ("model,run", "abab", {"m/unknown (r0)": 1, "m/unknown (r1)": 0}),
        ("other,run", "abcd", {"r0/unknown": 1, "r1/unknown": 0}),
    ],
)
def test_a_run_column_is_a_shard_only_with_an_agent_on_disjoint_tasks(
    save, header, tasks, expected
):
    rows = [("m", f"r{n // 2}", task, int(n < 2)) for n, task in enumerate(tasks)]
    assert get_scores(save(format_csv(f"{header},task_id,reward", rows), "r.csv")) == expected


@pytest.mark.parametrize(
    "text",
    ["task_id,trial,reward\na,0,1\n{},,0.75", "task_id,reward\na,1\n{},1"],
    ids=["trials", "no trials"],
)
@pytest.mark.parametrize("name", ["Average", "TOTAL"])
def test_an_aggregate_row_is_rejected_by_name(save, text, name):
    with pytest.raises(tl.InputError, match=f"row 3: '{name}' appears to be an aggregate"):
        tl.load(save(text.format(name), "r.csv"))


@pytest.mark.parametrize(
    "termination_reason", ["TerminationReason.INFRASTRUCTURE_ERROR", "Infrastructure error"]
)
def test_an_infrastructure_error_is_recognized_in_any_spelling(save, termination_reason):
    path = save(
        f"task_id,reward,termination_reason\na,1,user_stop\nb,,{termination_reason}", "r.csv"
    )
    assert tl.summary(tl.load(path))["estimate", "n_infra_errors"].row(0) == (0.5, 1)


def test_a_mode_that_tau2_lacks_is_a_condition(save):
    rows = build_two_arms("thinking", "no-thinking")
    summary = tl.summary(tl.load(save(format_csv("mode,task_id,reward", rows), "r.csv")))
    assert summary["mode", "estimate"].rows() == [("default", 1), ("default", 0)]


@pytest.mark.parametrize(
    ("message", "turns"),
    [({"kind": "request", "parts": []}, None), (build_message("user", "Hi"), 1)],
)
def test_records_with_messages_split_by_model_and_tolerate_unknown_message_formats(
    save, message, turns
):
    records = [
        {"model": model, "task_id": task, "reward": reward, "messages": [message]}
        for model, task, reward in build_two_arms("a", "b")
    ]
    study = tl.load(save("\n".join(map(json.dumps, records)), "r.jsonl"), conversations=True)
    assert tl.summary(study)["agent", "estimate", "turns"].rows() == [
        ("a", 1, turns),
        ("b", 0, turns),
    ]


def test_ids_written_as_floats_pair_with_integers_but_version_like_ids_are_unchanged(save):
    integers = tl.load(save("task_id,reward\n0,1\n1,0\n2,0", "a.csv"))
    floats = tl.load(save("task_id,reward\n0.0,1\n1.0,0\n2.0,1", "b.csv"))
    assert tl.compare(integers, floats)["n_tasks"].item() == 3
    versions = tl.load(save("task_id,reward\n1.0,1\n1.10,0", "c.csv"))
    assert "such as '0', and the arm has '1.0'" in tl.compare(integers, versions)["notes"].item()


def test_a_cell_may_contain_a_long_transcript(save):
    path = save(f"task_id,reward,transcript\na,1,{'x' * 200_000}\nb,0,y", "r.csv")
    assert get_scores(path) == {"unnamed/unknown": 0.5}


def test_each_worksheet_of_a_workbook_is_a_run(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    for title, reward in (("base", 0), ("tuned", True)):
        worksheet = workbook.create_sheet(title)
        for row in (["Results"], [], ["Task ID", "Reward"], [1, reward], [2, 1.0]):
            worksheet.append(row)
    workbook.save(tmp_path / "r.xlsx")
    assert get_scores(tmp_path) == {"unnamed/unknown (base)": 0.5, "unnamed/unknown (tuned)": 1}


@pytest.mark.parametrize("suffix", ["csv", "ndjson", "parquet"])
def test_a_column_map_selects_headings_and_is_part_of_the_cache_key(tmp_path, suffix):
    frame = pl.DataFrame({"Question ID": ["a", "b"], "strict": [1, 0], "lenient": [1, 1]})
    getattr(frame, f"write_{suffix}")(buffer := io.BytesIO())
    (path := tmp_path / f"r.{suffix}").write_bytes(buffer.getvalue())
    with pytest.raises(tl.InputError, match="not a run"):
        tl.load(path)
    strict, lenient = (
        tl.load(path, column_map={"task_id": "question id", "reward": heading})
        for heading in ("strict", "lenient")
    )
    assert tl.compare(strict, lenient)["baseline_estimate", "arm_estimate"].row(0) == (0.5, 1)
    assert tl.audit(strict).is_empty()


def test_a_column_map_works_from_the_command_line_and_study_file(save, cli):
    save("q,score\na,1\nb,0", "other.csv")
    save("task_id,reward\na,1\nb,1", "plain.csv")
    mapping = ("--column-map", "task_id=q,reward=score", "--format", "json")
    assert (
        json.loads(cli("compare", "other.csv", "plain.csv", *mapping).stdout)[0]["estimate"] == 0.5
    )
    line = 'column_map = { task_id = "q", reward = "score" }'
    for text in (f'{line}\n[[runs]]\npath = "other.csv"', f'[[runs]]\npath = "other.csv"\n{line}'):
        assert list(get_scores(save(text, "study.toml")).values()) == [0.5]


@pytest.mark.parametrize(
    ("column_map", "message"),
    [
        ({"reward": "scroe"}, "No table has what column_map names: 'scroe'"),
        ({"reward": "score", "agent": "llm"}, "names the heading 'llm'"),
        ({"rewrad": "score"}, "unknown field 'rewrad'"),
    ],
)
def test_a_mistyped_column_map_is_rejected(save, column_map, message):
    with pytest.raises(tl.InputError, match=message):
        tl.load(save("task_id,reward,score\na,1,0", "r.csv"), column_map=column_map)


def test_a_note_under_the_table_is_not_a_task(save):
    path = save("task_id,reward,model\na,1,m\nb,0,m\nSource: run 7\n", "r.csv")
    with pytest.raises(tl.InputError, match="row 4: it contains only 'Source: run 7'"):
        tl.load(path)


def test_a_model_in_full_width_letters_is_the_same_model(save):
    path = save("task_id,reward,model\na,1,gpt\nb,0,\uff47\uff50\uff54\n", "r.csv")
    assert list(get_scores(path).values()) == [0.5]
