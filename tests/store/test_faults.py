import gzip
import os
import random
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from polars.testing import assert_frame_equal

import taulens as tl
from builders import build_one_trial_run
from taulens.store import cache as cache_module
from taulens.synthetic import PlantedParameters, generate_run


def load_score(*paths):
    return tl.summary(tl.load(*paths, conversations=True))["estimate"].item()


def test_a_bit_flip_in_any_cache_file_does_not_change_results(save, cache, monkeypatch):
    monkeypatch.setattr(cache_module, "_TIMESTAMP_RESOLUTION_NS", 0)
    path, rng = save(build_one_trial_run(1, 0, 0, 0)), random.Random(0)
    query = "select string_agg(content, '' order by task_id, turn) from messages"
    expected = tl.load(path).sql(query).item()
    for file in [file for file in cache.rglob("*") if file.is_file()] * 3:
        content = bytearray(file.read_bytes())
        content[rng.randrange(len(content))] ^= 1
        file.write_bytes(content)
        assert (load_score(path), tl.load(path).sql(query).item()) == (0.25, expected)


def test_killed_and_concurrent_processes_do_not_corrupt_the_cache(save, tmp_path):
    for index in range(30):
        save(build_one_trial_run(1, 0, agent=f"a{index}"), f"runs/{index}.json")
    command = [
        sys.executable,
        "-m",
        "taulens",
        "sql",
        "select count(*) from messages",
        tmp_path / "runs",
        "--format=csv",
    ]
    for seconds in (0.4, 0.7):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        time.sleep(seconds)
        process.kill()
        process.wait()
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [process.communicate()[0].split()[-1] for process in processes] == ["120", "120"]


def test_a_full_disk_is_reported_and_does_not_corrupt_the_cache(save):
    set_size_limit = (
        "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN); "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))"
    )
    path = save(build_one_trial_run(1, 0))
    command = [
        sys.executable,
        "-B",
        "-c",
        f"{set_size_limit}; from taulens.cli import main; main()",
        "summary",
        path,
    ]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 2
    assert "cannot write the cache" in process.stderr
    assert load_score(path) == 0.5


def test_symlink_cycles_and_named_pipes_do_not_block_loading(save, tmp_path):
    save(build_one_trial_run(1))
    (tmp_path / "cycle").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to(tmp_path / "self")
    assert load_score(tmp_path) == 1
    (tmp_path / "self.json").symlink_to(tmp_path / "self.json")
    os.mkfifo(tmp_path / "pipe.json")
    with pytest.raises(tl.InputError, match=r"pipe\.json: not a regular file.*self\.json"):
        tl.load(tmp_path)


def test_a_decompression_bomb_and_deep_nesting_are_rejected(save, tmp_path):
    (tmp_path / "bomb.json.gz").write_bytes(gzip.compress(b" " * 2**24) * 1000)
    with pytest.raises(tl.InputError, match="decompresses to over 500 times"):
        tl.load(tmp_path / "bomb.json.gz")
    with pytest.raises(tl.InputError, match="nested too deeply"):
        tl.load(save('{"simulations": [{"extra": ' + "[" * 100_000))


def test_eviction_enforces_the_limit_and_clearing_keeps_user_files(save, cache, monkeypatch, cli):
    load_score(save(build_one_trial_run(1), "a.json"))
    (cache / "user-directory").mkdir()
    monkeypatch.setenv("TAULENS_CACHE_GB", "0.000001")
    assert load_score(save(build_one_trial_run(0), "b.json")) == 0
    assert tl.cache_usage().n_files == 1
    assert "0 files cached" in cli("cache", "--clear").stdout
    assert (cache / "user-directory").is_dir()


def test_a_url_is_downloaded_on_every_load_and_its_token_is_redacted(save, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base_url = f"http://127.0.0.1:{server.server_port}"
        for outcome in (1, 0):
            save(build_one_trial_run(outcome), "runs/a.json")
            assert (
                load_score(f"{base_url}/runs/a.json?token=t0psecret")
                == load_score(f"{base_url}/runs/*.json")
                == outcome
            )
        assert load_score(f"{base_url}/runs/") == load_score((tmp_path / "runs").as_uri()) == 0
        assert (
            tl.load(f"{base_url}/runs/a.json?token=t0psecret").runs["path"].item()
            == f"{base_url}/runs/a.json"
        )
        with pytest.raises(tl.InputError, match=r"b\.json: cannot be fetched \(no such file\)"):
            tl.load(f"{base_url}/b.json?token=t0psecret")
        server.shutdown()


def test_a_dask_executor_produces_the_same_tables(save, tmp_path, monkeypatch):
    from distributed import Client

    for mode in ("default", "solo"):
        save(generate_run("a", mode, PlantedParameters(1, 0.3), n_tasks=20), f"runs/{mode}.json")
    expected = tl.load(tmp_path / "runs", conversations=True)
    monkeypatch.setenv("TAULENS_CACHE", str(tmp_path / "empty-cache"))
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        study = tl.load(tmp_path / "runs", conversations=True, executor=cluster.get_executor())
        assert any(cluster.run(lambda: "taulens.store.convert" in sys.modules).values())
    for table in ("runs", "simulations", "tool_calls"):
        query = f"from {table} order by all"
        assert_frame_equal(study.sql(query), expected.sql(query))
