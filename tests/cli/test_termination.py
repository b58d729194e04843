import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import psutil
import pytest

import taulens as tl
from builders import build_one_trial_run

COMMAND = [sys.executable, "-m", "taulens"]
TIMEOUT_SECONDS = 60


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_clean_exit(arguments, tmp_path, number, is_ready):
    (temporary_directory := tmp_path / "tmp").mkdir()
    process = psutil.Popen(
        [*COMMAND, *arguments],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(temporary_directory)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_until(lambda: is_ready(process))
        children = process.children(recursive=True)
        process.send_signal(number)
        _, errors = process.communicate(timeout=TIMEOUT_SECONDS)
    finally:
        if is_running(process):
            process.kill()
    assert (process.returncode, errors) == (128 + number, b"")
    wait_until(lambda: not any(map(is_running, children)))
    assert list(temporary_directory.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_report_and_leaves_nothing(save, tmp_path, number):
    cell = nbformat.v4.new_code_cell("open('started', 'w'); import time; time.sleep(600)")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "slow.ipynb")
    save(build_one_trial_run(1))
    save('[[runs]]\npath = "run.json"\n[report]\nsections = ["slow.ipynb"]', "study.toml")
    assert_clean_exit(
        ["report", "study.toml"], tmp_path, number, lambda _: (tmp_path / "started").exists()
    )
    assert [*(tmp_path / "reports").iterdir(), *(tmp_path / "figures").iterdir()] == []


@pytest.mark.parametrize("converted_count", [0, 8])
def test_sigterm_stops_the_workers_that_read_runs(data, tmp_path, cache, converted_count):
    def is_ready(process):
        entries = list(cache.glob(f"*/{'?' * 64}/conversations*"))
        return len(process.children()) > 2 and len(entries) >= converted_count

    paths = [str(data / name) for name in ("paper", "leaderboard", "domains")]
    assert_clean_exit(["sql", "select * from messages", *paths], tmp_path, signal.SIGTERM, is_ready)


def test_a_report_renders_under_a_long_tmpdir(save, cli, tmp_path, monkeypatch):
    (directory := tmp_path / ("d" * 105)).mkdir()
    monkeypatch.setenv("TMPDIR", str(directory))
    done = cli("report", save(build_one_trial_run(1)), "--section", "coverage")
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("command", ["summary", "audit"])
def test_a_full_standard_output_gives_one_message(save, command):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [*COMMAND, command, save(build_one_trial_run(1))], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 2
    assert done.stderr == b"Cannot write the output: No space left on device.\n"


def test_deeply_nested_toml_is_refused(save):
    with pytest.raises(tl.InputError, match="nested too deeply"):
        tl.load(save("title = " + "[" * 5000 + "]" * 5000, "study.toml"))
