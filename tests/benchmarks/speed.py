"""Time each command, function and notebook, and upstream's equivalents, on a directory of runs.

python tests/benchmarks/speed.py RUNS [--peer-python PYTHON] [--only REGEX] [--rounds N]
"""

import argparse
import compileall
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

import psutil
from cases import Inputs, iter_command_cases, iter_function_cases, iter_peer_cases

import taulens as tl

PEER_CASES = {"summary": "compute_metrics", "report": "analyze_results", "replay": "evaluate-trajs"}


def measure_command(command, timeout):
    """Return the duration in seconds, and the peak anonymous memory of any one child process."""
    peak_bytes, finished = 0, Event()

    def poll_memory():
        nonlocal peak_bytes
        while not finished.wait(0.05):
            with suppress(psutil.Error):
                for process in psutil.Process().children(recursive=True):
                    memory = process.memory_info()
                    peak_bytes = max(peak_bytes, memory.rss - memory.shared)

    Thread(target=poll_memory, daemon=True).start()
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            error_output = process.communicate(timeout=timeout)[1].decode()
        except subprocess.TimeoutExpired:
            for child in psutil.Process().children(recursive=True):
                child.kill()
            error_output = f"Timed out after {timeout} seconds."
    seconds = time.perf_counter() - start
    finished.set()
    # An audit that finds an error exits with 1, but has run to completion.
    if process.returncode and not ("audit" in command and process.returncode == 1):
        raise RuntimeError(error_output[-300:].strip())
    return seconds, peak_bytes


def measure_call(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start, 0


def run_round(options, inputs):
    """Yield each case's name with its duration and memory. Report failed cases on stderr."""

    def iter_measurements(name, prepare, variants):
        selected = {
            name + suffix: measure
            for suffix, measure in variants.items()
            if re.search(options.only, name + suffix)
        }
        try:
            prepared = prepare() if selected else None
            for case, measure in selected.items():
                yield case, measure(prepared)
        except (RuntimeError, tl.TaulensError) as error:
            print(f"Skipped {name}: {error}", file=sys.stderr)

    def measure_process(build_command):
        return measure_command(build_command(), options.limit)

    def measure_cold_cache(build_command):
        shutil.rmtree(os.environ["TAULENS_CACHE"], ignore_errors=True)
        return measure_process(build_command)

    def measure_warm_cache(build_command):
        tl.load(inputs.runs, conversations=True).sql("select 1")
        return measure_process(build_command)

    for name, prepare in iter_peer_cases(inputs):
        yield from iter_measurements(name, prepare, {"": measure_process})
    for name, prepare in iter_command_cases(inputs):
        yield from iter_measurements(
            name, prepare, {", first": measure_cold_cache, ", repeated": measure_warm_cache}
        )
    for name, prepare in iter_function_cases(inputs):
        yield from iter_measurements(
            name, prepare, {", first call": measure_call, ", second call": measure_call}
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--peer-python", help="an interpreter that can import tau2 and experiments")
    parser.add_argument(
        "--submissions", type=Path, help="a directory of submissions, for `leaderboard`"
    )
    parser.add_argument("--domain", type=Path, help="a domain directory, for `write-manifest`")
    parser.add_argument("--only", default="", help="the cases to run; `^tl` is all functions")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--limit", type=float, default=900, help="timeout per command in seconds")
    options = parser.parse_args()
    compileall.compile_dir(Path(tl.__file__).parent, quiet=1)  # As an installer does.
    results = {}
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["TAULENS_CACHE"] = str(Path(temporary_directory, "cache"))
        inputs = Inputs(
            options.runs,
            Path(temporary_directory),
            options.submissions,
            options.domain,
            options.peer_python,
        )
        # Every round runs every case, so that drift in machine load affects all cases equally.
        for _ in range(options.rounds):
            for name, result in run_round(options, inputs):
                print(f"{name}: {result[0]:.2f} s, {result[1] // 10**6} MB", file=sys.stderr)
                results.setdefault(name, []).append(result)
    medians = {
        name: statistics.median(seconds for seconds, _ in rounds)
        for name, rounds in results.items()
    }
    print("| Case | Seconds | MB | Of `json.load` | Times faster than upstream |")
    print("|---|--:|--:|--:|--:|")
    for name, seconds in medians.items():
        json_seconds = medians.get("json.load")
        peer_seconds = medians.get(PEER_CASES.get(name.split(",")[0]))
        megabytes = max(peak_bytes for _, peak_bytes in results[name]) // 10**6 or ""
        json_ratio = f"{seconds / json_seconds:.2f}" if json_seconds else ""
        speedup = f"{peer_seconds / seconds:.1f}" if peer_seconds else ""
        print(f"| {name} | {seconds:.2f} | {megabytes} | {json_ratio} | {speedup} |")


if __name__ == "__main__":
    main()
