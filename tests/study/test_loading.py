import zipfile

import polars as pl
import pytest

import taulens as tl
from builders import build_one_trial_run
from taulens.core.errors import UnusedSettingWarning


def test_files_that_are_not_runs_are_skipped_and_listed(save, tmp_path):
    save(build_one_trial_run(1), "a/results.json")
    save(build_one_trial_run(0), "a/hallucination_discarded/results_user_hallucination.json")
    save("{", "a/artifacts/task_1/sim_status.json")
    save("{", ".ipynb_checkpoints/run.json")
    save([{"id": "task"}], "tasks.json")
    save({"simulations": 100}, "config.json")
    save("notes", "README.md")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    study = tl.load(tmp_path)
    assert study.runs.height == 1
    names = {path.rpartition("/")[2] for path in study.skipped["path"]}
    assert names == {
        "hallucination_discarded",
        "artifacts",
        "tasks.json",
        "config.json",
        "README.md",
    }


def test_a_named_file_must_be_a_run(save):
    with pytest.raises(tl.InputError, match=r"list\.json: not a run"):
        tl.load(save(build_one_trial_run(1)), save([], "list.json"))


def test_a_corrupt_run_is_an_error(save, tmp_path):
    save(build_one_trial_run(1))
    save(build_one_trial_run(1) | {"simulations": "lost"}, "corrupt.json")
    with pytest.raises(tl.InputError, match=r"corrupt\.json: Expected `array"):
        tl.load(tmp_path)


def test_a_skipped_unreadable_run_is_named_in_every_result(save, tmp_path):
    save(build_one_trial_run(1))
    save('{"info": ', "truncated.json")
    [notes] = tl.summary(tl.load(tmp_path, skip_unreadable=True))["notes"]
    assert "unreadable: truncated.json" in notes


def test_synthetic_runs_among_real_ones_are_skipped_unless_named(save, tmp_path):
    real = save(build_one_trial_run(1))
    demo = save(build_one_trial_run(0, agent="fake", synthetic={"seed": 1}), "demo/run.json").parent
    assert tl.load(tmp_path).runs["agent"].to_list() == ["agent-a"]
    assert tl.load(demo).runs["agent"].to_list() == ["fake"]
    assert tl.load(real, demo).runs["synthetic"].to_list() == [False, True]


def test_a_path_with_glob_characters_is_not_expanded(save):
    assert tl.load(save(build_one_trial_run(1), "it's [v2] 中文/{a}*.json")).runs.height == 1


def test_labels_are_short_and_unique(save, tmp_path):
    save(build_one_trial_run(1, agent="openai/gpt-4.1-2025-04-14", mode="solo"), "a.json")
    save(build_one_trial_run(1, agent="ft:gpt-4.1-2025-04-14:org:sft:BzrYdMNm"), "b.json")
    save(build_one_trial_run(1), "sweep_low_x.json")
    save(build_one_trial_run(1), "sweep_high_x.json")
    assert tl.load(tmp_path).runs["run"].to_list() == [
        "agent-a/shop (high)",
        "agent-a/shop (low)",
        "ft:gpt-4.1:sft/shop",
        "gpt-4.1/shop/solo",
    ]


def test_two_models_never_share_a_short_name(save, tmp_path):
    save(build_one_trial_run(1, agent="gpt-4o-2024-05-13"), "a.json")
    save(build_one_trial_run(1, agent="gpt-4o-2024-08-06"), "b.json")
    assert tl.load(tmp_path).runs["agent_label"].n_unique() == 2


def test_a_filter_applies_to_sql_and_rejects_an_unknown_value(save, tmp_path):
    save(build_one_trial_run(1), "a.json")
    save(build_one_trial_run(1, 0, domain="bank", agent="x/big"), "b.json")
    study = tl.load(tmp_path)
    for filtered in (study.filter(agent="big"), study.filter(pl.col("n_recorded") > 1)):
        assert filtered.sql("select distinct run from messages").item() == "big/bank"
    with pytest.raises(tl.InputError, match=r"No run has domain 'bnak'\. Valid values: 'bank' and"):
        study.filter(domain="bnak")


def test_a_study_file_names_orders_and_excludes_runs(save):
    for name in ("a", "b", "z"):
        save(build_one_trial_run(1, agent=name), f"[p]/runs/{name}.json")
    config = save(
        '\ufefftitle = "T"\n[[runs]]\npath = "runs/z.json"\nlabel = "Ours"\n'
        '[[runs]]\npath = "runs/*.json"\n[[exclude]]\npath = "runs/b.json"\nreason = "wrong key"',
        "[p]/study.toml",
    )
    study = tl.load(config)
    assert study.runs["run"].to_list() == ["Ours", "a/shop"]
    assert study.skipped["reason"].to_list() == ["excluded: wrong key"]


def test_a_mistyped_key_in_a_study_file_is_an_error(save):
    with pytest.raises(tl.InputError, match=r"unknown field `lable` - at `\$.runs\[0\]`"):
        tl.load(save('[[runs]]\npath = "."\nlable = "x"', "study.toml"))


@pytest.mark.parametrize("key", ["agent", "domain"])
def test_a_name_that_applies_to_no_run_is_a_warning(save, cli, key):
    path = save(build_one_trial_run(1))
    config = save(f'[[runs]]\npath = "run.json"\n{key} = "other"', "study.toml")
    for source, options in ((path, {key: "other"}), (config, {})):
        with pytest.warns(UnusedSettingWarning, match=f"{key}='other' applies to no run"):
            tl.load(source, **options)
    process = cli("summary", config)
    assert (process.returncode, process.stderr.count("applies to no run")) == (0, 1)


def test_a_tool_type_without_a_tool_is_rejected(save):
    tool_types = save("tool,mutates_state\n,true\n", "types.csv")
    with pytest.raises(tl.InputError, match="blank tool"):
        tl.load(save(build_one_trial_run(1)), tool_types=tool_types)


def test_a_directory_loads_its_study_file(save, tmp_path):
    save(build_one_trial_run(1), "good.json")
    save(build_one_trial_run(0), "pilot.json")
    save('[[exclude]]\npath = "pilot.json"\nreason = "Old prompt."', "study.toml")
    assert tl.summary(tl.load(tmp_path))["estimate"].to_list() == [1]


def test_an_archive_of_several_synthetic_runs_loads(save, tmp_path):
    with zipfile.ZipFile(tmp_path / "demo.zip", "w") as archive:
        for agent in "ab":
            path = save(build_one_trial_run(1, agent=agent, synthetic={"seed": 1}), f"{agent}.json")
            archive.write(path, path.name)
    assert tl.load(tmp_path / "demo.zip").runs["agent"].to_list() == ["a", "b"]


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        ("skip_unreadable", "no"),
        ("conversations", "no"),
        ("earned", "false"),
        ("agent", 5),
        ("executor", 4),
        ("tool_types", ["types.csv"]),
        ("labels", 3),
        ("reference", [None]),
        ("where", "domain=shop"),
        ("column_map", "reward=score"),
    ],
)
def test_load_names_a_keyword_with_a_value_of_the_wrong_type(save, keyword, value):
    with pytest.raises(tl.InputError, match=f"`{keyword}`"):
        tl.load(save(build_one_trial_run(1)), **{keyword: value})


@pytest.mark.parametrize(
    ("call", "keyword"),
    [
        (lambda study: tl.load(study), "paths"),
        (lambda study: tl.task_scores(study.runs), "study"),
        (lambda study: tl.task_scores(study, infra_errors="skip"), "infra_errors"),
        (lambda study: study.iter_batches(split_runs="no"), "split_runs"),
        (lambda study: study.filter("domain == 'shop'"), "conditions"),
        (lambda study: study.select(0), "selector"),
        (lambda study: study.sql(None), "query"),
    ],
)
def test_an_invalid_argument_is_an_input_error(save, call, keyword):
    with pytest.raises(tl.InputError, match=f"`{keyword}`"):
        call(tl.load(save(build_one_trial_run(1))))
