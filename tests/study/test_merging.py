import pytest

import taulens as tl
from builders import build_run


@pytest.fixture
def load_shards(save):
    def load_study(rule, *shards):
        for index, shard in enumerate(shards):
            save(shard, f"shards/{index}.json")
        return tl.load(save(f'[[runs]]\npath = "shards"\nlabel = "Merged"\n{rule}', "study.toml"))

    return load_study


def test_shards_are_one_run_only_when_declared(load_shards):
    shards = build_run({"a": [1, 1]}), build_run({"b": [0, 1]})
    with pytest.raises(tl.InputError, match="set merge"):
        load_shards("", *shards)
    study = load_shards('merge = "disjoint"', *shards)
    assert tl.summary(study)["run", "estimate", "n_planned", "partial"].row(0) == (
        "Merged",
        0.75,
        4,
        False,
    )
    assert study.sql("select distinct run, task_id from messages order by 2").rows() == [
        ("Merged", "a"),
        ("Merged", "b"),
    ]


@pytest.mark.parametrize(
    ("rule", "score", "simulation_count"), [("first", 0.5, 2), ("last", 1, 2), ("all", 0.75, 3)]
)
def test_an_overlap_follows_the_stated_rule(load_shards, rule, score, simulation_count):
    study = load_shards(f'merge = "{rule}"', build_run({"a": [1], "b": [0]}), build_run({"b": [1]}))
    assert tl.summary(study)["estimate", "n_simulations"].row(0) == (score, simulation_count)
    assert (
        study.sql("select count(distinct simulation_id) from messages").item() == simulation_count
    )


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (build_run({"a": [0]}), "both hold trial 0 of task 'a'"),
        (build_run({"b": [0]}, max_steps=9), "differ in max_steps"),
    ],
)
def test_overlapping_or_incompatible_shards_are_rejected(load_shards, other, message):
    with pytest.raises(tl.InputError, match=message):
        load_shards('merge = "disjoint"', build_run({"a": [1]}), other)


def test_a_utf16_study_file_with_crlf_names_a_table(save, tmp_path):
    save("task,reward\na,1\n", "résultats.csv")
    text = '[[runs]]\r\npath = "résultats.csv"\r\nagent = "Zoé"\r\ndomain = "shop"\r\n'
    (tmp_path / "study.toml").write_bytes(text.encode("utf-16"))
    assert tl.load(tmp_path).runs["run"].item() == "Zoé/shop"
