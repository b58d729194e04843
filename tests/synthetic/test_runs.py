import json

import pytest

import taulens as tl
from taulens.synthetic import PlantedParameters, generate_run, write_demo


def test_the_seed_determines_the_run():
    first, repeated, other = (
        generate_run("a", "solo", PlantedParameters(1, 0.3), seed=seed) for seed in (1, 1, 2)
    )
    assert first == repeated != other


def test_the_demo_has_every_mode_calls_on_both_sides_and_its_planted_scores(tmp_path):
    write_demo(tmp_path / "demo")
    study = tl.load(tmp_path / "demo")
    factors = ("agent", "domain", "mode", "language", "step")
    assert [study.runs[name].drop_nulls().n_unique() for name in factors] == [4, 3, 4, 2, 5]
    assert study.sql("select count(distinct side) from tool_calls").item() == 2
    scores = tl.summary(study)
    assert scores["k"].max() == 4
    for row in scores.filter(k=1).to_dicts():
        with open(row["path"]) as file:
            planted = json.load(file)["info"]["synthetic"]["planted"]["expected_pass_1"]
        assert row["estimate"] == pytest.approx(planted, abs=0.15)
    assert (tl.ablation(study).filter(k=1)["estimate"] > 0).all()


def test_the_demo_replaces_itself_but_not_user_files(tmp_path):
    write_demo(tmp_path / "demo")
    write_demo(tmp_path / "demo", seed=1)
    (tmp_path / "demo/user.json").write_text("{}")
    with pytest.raises(tl.InputError, match=r"user\.json"):
        write_demo(tmp_path / "demo")
    assert [path.name for path in tmp_path.iterdir()] == ["demo"]
