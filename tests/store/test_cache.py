import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import taulens as tl
from builders import build_one_trial_run
from taulens.readers import formats
from taulens.readers.sources import Source
from taulens.store import cache as cache_module


def load_score(path):
    return tl.summary(tl.load(path))["estimate"].item()


@pytest.fixture
def zero_timestamp_resolution(monkeypatch):
    monkeypatch.setattr(cache_module, "_TIMESTAMP_RESOLUTION_NS", 0)


def test_a_run_is_keyed_by_the_hash_of_its_bytes(save):
    path = save(build_one_trial_run(1))
    assert tl.load(path).runs["sha256"].item() == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.usefixtures("zero_timestamp_resolution")
def test_only_a_file_added_to_a_cached_study_is_opened(save, monkeypatch):
    run_directory = save(build_one_trial_run(1, 0), "runs/a.json").parent
    tl.load(run_directory)
    save(build_one_trial_run(1, 1, agent="b"), "runs/b.json")
    opened_names, iter_contents = [], Source.iter_contents

    def record_access(source):
        opened_names.append(source.path.name)
        return iter_contents(source)

    monkeypatch.setattr(Source, "iter_contents", record_access)
    assert tl.summary(tl.load(run_directory))["estimate"].to_list() == [0.5, 1.0]
    assert opened_names == ["b.json"]


def test_cached_content_is_not_decoded_again_under_another_name(save, monkeypatch):
    path = save(build_one_trial_run(1, 0))
    tl.load(path)
    monkeypatch.delattr(formats, "read_runs")
    assert load_score(shutil.copy(path, path.with_name("copy.json"))) == 0.5


@pytest.mark.usefixtures("zero_timestamp_resolution")
def test_a_rewrite_with_the_same_size_and_mtime_is_detected(save):
    path = save(build_one_trial_run(1))
    assert load_score(path) == 1
    original_stat = path.stat()
    path.write_text(path.read_text().replace('"reward": 1', '"reward": 0'))
    os.utime(path, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))
    assert load_score(path) == 0


def test_the_cache_can_be_deleted_after_a_study_is_loaded(save, cache):
    study = tl.load(save(build_one_trial_run(1, 0)))
    assert study.sql("select count(*) from messages").item() == 4
    shutil.rmtree(cache)
    assert study.sql("select count(*) from messages").item() == 4


def test_a_corrupt_cache_is_rebuilt(save, cache):
    path = save(build_one_trial_run(1, 0))
    tl.load(path, conversations=True)
    for file in filter(Path.is_file, cache.rglob("*")):
        file.write_bytes(file.read_bytes()[:50])
    assert load_score(path) == 0.5
    assert tl.load(path).sql("select count(*) from messages").item() == 4


def test_messages_never_come_from_a_newer_file_than_the_scores(save):
    study = tl.load(save(build_one_trial_run(1)))
    save(build_one_trial_run(0, 0))
    with pytest.raises(tl.InputError, match="changed since it was loaded"):
        study.sql("from messages")
    with pytest.raises(tl.InputError, match="changed since it was loaded"):
        study.raw("agent-a/shop")


def test_an_unwritable_cache_directory_raises_a_descriptive_error(save, monkeypatch):
    path = save(build_one_trial_run(1))
    monkeypatch.setenv("TAULENS_CACHE", str(path))
    with pytest.raises(tl.TaulensError, match=r"cannot write the cache.*TAULENS_CACHE"):
        tl.load(path, skip_unreadable=True)


def test_worker_processes_need_no_main_guard(save, tmp_path):
    save(build_one_trial_run(1, 0), "runs/a.json")
    save(build_one_trial_run(1, 1, agent="b"), "runs/b.json")
    save("{", "runs/c.json")
    script = save(
        "import taulens as tl, taulens.store.ingest as ingest\n"
        "ingest._PROCESS_POOL_MIN_BYTES = 0\n"
        "print(tl.summary(tl.load('runs', skip_unreadable=True))['estimate'].to_list())",
        "script.py",
    )
    process = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert (process.stdout, process.stderr) == ("[0.5, 1.0]\n", "")


def test_eviction_skips_the_runs_that_a_query_needs(save, monkeypatch):
    first = save(build_one_trial_run(1, 0), "runs/a.json")
    save(build_one_trial_run(1, 1, agent="b"), "runs/b.json")
    tl.load(first, conversations=True)
    monkeypatch.setenv("TAULENS_CACHE_GB", "0")
    assert tl.load(first.parent).sql("select distinct run from messages").height == 2


def test_small_and_large_runs_are_queried_together(save, cache):
    save(build_one_trial_run(*[1] * 300), "runs/large.json")
    for name in "bcd":
        run_directory = save(build_one_trial_run(1, 0, agent=name), f"runs/{name}.json").parent
    query = "select count(*) as n from messages group by run order by n"
    assert tl.load(run_directory).sql(query)["n"].to_list() == [4, 4, 4, 600]
    assert len(list(cache.rglob("messages.parquet"))) == 2
    assert tl.load(run_directory).filter(agent="c").sql(query)["n"].to_list() == [4]


def test_runs_with_equal_columns_are_decoded_separately(save):
    outcomes = {"a": (1, 0, 0), "b": (1, 1), "c": (1, 0, 0), "d": (0, 1, 1)}
    for name, rewards in outcomes.items():
        run_directory = save(build_one_trial_run(*rewards, agent=name), f"runs/{name}.json").parent
    study = tl.load(run_directory)
    for name, rewards in outcomes.items():
        assert tuple(study.filter(agent=name).simulations["reward"]) == rewards
        assert study.filter(agent=name).tasks.height == len(rewards)


def test_non_finite_numbers_become_null(save):
    content = build_one_trial_run(1, 1, 1)
    for simulation, cost in zip(content["simulations"], ["NaN", "inf", 0.5], strict=True):
        simulation["agent_cost"] = cost
    assert tl.load(save(content)).simulations["agent_cost"].to_list() == [None, None, 0.5]


def test_audit_is_unchanged_after_the_cache_is_deleted(save, cache):
    study = tl.load(save(build_one_trial_run(1, 0)))
    expected = tl.audit(study)
    shutil.rmtree(cache)
    assert tl.audit(study).equals(expected)
