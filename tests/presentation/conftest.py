import json
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import polars as pl
import pytest

import taulens as tl
from taulens.readers.replay_files import ReplayedRun, ReplayedSimulation, ReplayFile
from taulens.study.replays import Replays
from taulens.synthetic import PlantedParameters, generate_run
from taulens.synthetic.domains import BOOKSHOP


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def labelled_study(tmp_path_factory):
    """Two synthetic agents in two modes and two domains, with a model-labelled sample."""
    directory = tmp_path_factory.mktemp("study")
    (directory / "runs").mkdir()
    runs = [
        generate_run(
            agent,
            mode,
            PlantedParameters(skill, slope, 0.3),
            n_tasks=30,
            n_trials=2,
            price=skill * 1e-6,
        )
        for agent, skill in (("ant", 2.5), ("bee", 1.6))
        for mode, slope in (("default", 0.6), ("solo", 0.3))
    ]
    runs.append(
        generate_run("bee", "default", PlantedParameters(1, 0, 0.3), domain=BOOKSHOP, n_tasks=12)
    )
    for index, run in enumerate(runs):
        (directory / f"runs/{index}_size_{1 + (index > 1)}.json").write_text(json.dumps(run))
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("TAULENS_CACHE", str(directory / "cache"))
        sample = tl.label_sample(tl.load(directory / "runs"), size=24)
        has_error = pl.row_index() % 3 == 0
        sample.with_columns(
            kind=pl.when(has_error).then(pl.lit("other")).otherwise(pl.lit("none")),
            severity=pl.when(has_error).then(pl.lit("minor")),
            labelled_by=pl.lit("model"),
            responsible=pl.when(has_error).then(pl.lit("user")).otherwise(pl.lit("agent")),
        ).write_csv(directory / "labels.csv")
        return tl.load(
            directory / "runs", labels=directory / "labels.csv", factor_pattern="*_size_{size}"
        )


@pytest.fixture(scope="session")
def compute_result(labelled_study, request, tmp_path_factory):
    """Return a function from a schema's name, which is a call without the study, to its rows."""

    def load_public(name):
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setenv("TAULENS_CACHE", str(tmp_path_factory.mktemp("cache")))
            return tl.load(*request.getfixturevalue("data").glob(name))

    def load_replayed_study():
        """Add a synthetic replay, which passes the first simulation of each run."""
        record = ReplayedSimulation(position=0, simulation_id="", n_results=3, regraded_passed=True)
        runs = [ReplayedRun(key, True, [record]) for key in labelled_study.runs["sha256"]]
        replays = Replays({Path("replay.json"): ReplayFile("", 1, {}, {}, [], runs)})
        annotations = replace(labelled_study.annotations, replays=replays)
        return replace(labelled_study, annotations=annotations)

    broadband = labelled_study.filter(domain="broadband")
    special_calls = {
        "runs": lambda: labelled_study.runs,
        "audit": lambda: tl.audit(load_public("runs/partial*"), everything=True),
        "diff": lambda: tl.diff(*map(labelled_study.select, ("ant/broadband", "bee/broadband"))),
        "leaderboard": lambda: tl.leaderboard(load_public("leaderboard")),
        "estimate_benchmark_scores": lambda: tl.estimate_benchmark_scores(
            load_public("tau2-2.0/matrix-mock-*")
        ),
        "diagnose_failures": lambda: tl.diagnose_failures(load_public("study/gpt-4.1_*")),
        "replay_runs": lambda: tl.summarize_replays(load_replayed_study()),
        "review_conversations": lambda: tl.review_conversations(labelled_study, size=3),
        "published": lambda: tl.published(load_public("paper/*airline*")),
        "weak_checks": lambda: tl.weak_checks(load_public("domains/airline")),
        "summary(group_by=...)": lambda: tl.summary(broadband, group_by=["agent", "mode"]),
        "costs(group_by=...)": lambda: tl.costs(broadband, group_by="mode"),
        "difficulty(group_by=...)": lambda: tl.difficulty(broadband, group_by="mode"),
        "user_errors(group_by=...)": lambda: tl.user_errors(broadband, group_by="agent"),
        "gaps(group_by=...)": lambda: tl.compare(broadband, group_by="mode"),
        "gaps(margin=...)": lambda: tl.compare(broadband, vary="agent=ant", margin=0.2),
        "gaps(interaction=...)": lambda: tl.ablation(broadband, interaction="agent=ant"),
        "estimate_mean": lambda: tl.estimate_mean(labelled_study.simulations, "n_turns"),
        "estimate_difference": lambda: tl.estimate_difference(
            broadband.simulations, "duration", vary="run=ant/broadband"
        ),
        "estimate_trend": lambda: tl.estimate_trend(broadband, over="size"),
        "estimate_trend(per_checkpoint=True)": lambda: tl.estimate_trend(
            broadband, over="size", per_checkpoint=True
        ),
        "task_gaps": lambda: tl.task_gaps(tl.mode_pairs(labelled_study)),
    }

    @cache
    def compute_by_name(name):
        function, _, keywords = name.removesuffix(")").partition("(")
        with warnings.catch_warnings(action="ignore", category=tl.TaulensWarning):
            if name in special_calls:
                return special_calls[name]()
            return getattr(tl, function)(labelled_study, **eval(f"dict({keywords})"))

    return compute_by_name
