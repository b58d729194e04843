"""Invariants that must hold for any outcomes. Examples are few and small, as each loads files."""

import atexit
import itertools
import json
import tempfile
import uuid
from pathlib import Path
from unittest import mock

import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from polars.testing import assert_frame_equal

import taulens as tl
from builders import INFRA, UNGRADED, build_run

# Hypothesis caches the constants of local modules during collection, before any fixture runs.
HYPOTHESIS_DIRECTORY = tempfile.TemporaryDirectory(prefix="hypothesis-")
set_hypothesis_home_dir(HYPOTHESIS_DIRECTORY.name)
atexit.register(HYPOTHESIS_DIRECTORY.cleanup)

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=5,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)

TASK_IDS = ("a", "b", "c")
trials = st.lists(st.sampled_from([1, 0, INFRA, UNGRADED]), min_size=1, max_size=3)
outcomes = st.fixed_dictionaries(dict.fromkeys(TASK_IDS, trials))
studies = st.lists(outcomes, min_size=2, max_size=3)


@pytest.fixture
def load_runs(tmp_path):
    """Write runs to a new directory, as 0.json, 1.json and so on, and load it."""
    numbers = itertools.count()

    def load_directory(contents):
        directory = tmp_path / str(next(numbers))
        directory.mkdir()
        for index, content in enumerate(contents):
            Path(directory, f"{index}.json").write_text(json.dumps(content), "utf-8")
        return tl.load(directory)

    return load_directory


def build_runs(run_outcomes):
    contents = [
        build_run(by_task, agent=f"agent-{index}") for index, by_task in enumerate(run_outcomes)
    ]
    for number, simulation in enumerate(s for c in contents for s in c["simulations"]):
        simulation["id"] = str(uuid.UUID(int=number, version=4))
    return contents


def compute_results(study):
    """Return results without the columns that name files or list tasks in their stored order."""
    return [
        tl.summary(study).drop("path", "notes"),
        tl.task_scores(study).sort("run", "task_id", "k"),
        tl.tool_use(study).drop("notes"),
    ]


def assert_equal_results(actual, expected):
    for actual_frame, expected_frame in zip(actual, expected, strict=True):
        assert_frame_equal(actual_frame, expected_frame)


@seeded
@given(run_outcomes=studies, draws=st.data())
def test_results_are_invariant_to_the_order_of_files_and_rows(load_runs, run_outcomes, draws):
    contents = build_runs(run_outcomes)
    permuted = [
        content
        | {key: draws.draw(st.permutations(content[key])) for key in ("tasks", "simulations")}
        for content in reversed(contents)
    ]
    assert_equal_results(compute_results(load_runs(permuted)), compute_results(load_runs(contents)))


@seeded
@given(run_outcomes=studies, batch_size=st.sampled_from([1, 60, 125]))
def test_results_are_invariant_to_the_batch_size(load_runs, run_outcomes, batch_size):
    contents = build_runs(run_outcomes)
    analyses = (tl.summary, tl.reliability, tl.tool_use)
    study = load_runs(contents)
    expected = [analyze(study) for analyze in analyses]
    with mock.patch("taulens.study.study._BATCH_MESSAGES", batch_size):
        study = study.filter()  # A new study has no cached results.
        assert_equal_results([analyze(study) for analyze in analyses], expected)
        for split_runs in (False, True):
            batches = study.iter_batches(split_runs=split_runs)
            assert_frame_equal(pl.concat(b.simulations for b in batches), study.simulations)


@seeded
@given(run_outcomes=studies, is_same_file=st.booleans())
def test_results_are_invariant_to_duplicate_files(load_runs, run_outcomes, is_same_file):
    contents = build_runs(run_outcomes)
    duplicate = contents[-1] if is_same_file else dict(reversed(contents[-1].items()))
    actual = compute_results(load_runs([duplicate, *contents]))
    assert_equal_results(actual, compute_results(load_runs(contents)))


@seeded
@given(first=outcomes, second=outcomes)
@example(first={"a": [1, 1], "b": [1, 0], "c": [1, 1]}, second={"a": [0], "b": [0, 1], "c": [0]})
def test_swapping_sides_negates_a_gap(load_runs, first, second):
    study = load_runs(build_runs([first, second]))
    sides = [study.select(label) for label in study.runs["run"]]
    forward, backward = tl.compare(*sides), tl.compare(*reversed(sides))
    expected = forward.select(
        "k",
        "n_tasks",
        "p_value",
        estimate=-pl.col("estimate"),
        conf_low=-pl.col("conf_high"),
        conf_high=-pl.col("conf_low"),
    )
    assert_frame_equal(backward.select(expected.columns), expected)


@seeded
@given(by_task=outcomes, is_copied=st.lists(st.booleans(), min_size=9, max_size=9))
@example(by_task={"a": [1, 0], "b": [0]}, is_copied=[True, False, True])
def test_the_loader_and_the_audit_agree_on_duplicates(load_runs, by_task, is_copied):
    original, unrelated = build_runs([by_task, by_task])
    duplicates = list(itertools.compress(original["simulations"], is_copied))
    checkpoint = original | {"timestamp": "2025-01-02", "simulations": duplicates}
    study = load_runs([original, checkpoint, unrelated])
    stored_count = 2 * len(original["simulations"]) + len(duplicates)
    findings = tl.audit(study).filter(check="duplicate-run")
    assert stored_count - study.simulations.height == len(duplicates)
    assert findings["count"].sum() == len(duplicates)
