"""Mutate runs, and check that each outcome is a result or a `TaulensError`.

python tests/benchmarks/fuzz.py FILE... [--rounds N] [--seed N]
"""

import argparse
import json
import os
import random
import tempfile
import traceback
from contextlib import suppress
from functools import partial
from pathlib import Path

import taulens as tl

EDGE_VALUES = [
    None, True, 0, -1, 0.5, 2**63, 10**30, float("nan"), float("inf"),
    [], {}, [None], [[]], {"a": 1},
    "", "x", "7", "\ud800", "\x00", "a\nb", "{}",
    "[a]b|[PERSONA:", "[x]|[PERSONA:None]", "[é]a[PERSONA:x]",
]  # fmt: skip
ANALYSES = (
    tl.summary,
    tl.difficulty,
    tl.coverage,
    tl.breakdown,
    tl.failures,
    tl.user_errors,
    tl.audit,
    tl.identity,
    tl.budgets,
    tl.task_signal,
    tl.costs,
    tl.unreached,
    tl.error_impact,
    partial(tl.difficulty, by="issues"),
    partial(tl.difficulty, by="persona"),
)


def truncate_lists(value):
    if isinstance(value, dict):
        return {key: truncate_lists(item) for key, item in value.items()}
    return [truncate_lists(item) for item in value[:6]] if isinstance(value, list) else value


def mutate_value(value, rng):
    while True:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if isinstance(value[key], dict | list) and value[key] and rng.random() < 0.85:
            value = value[key]
        elif rng.random() < 0.25:
            del value[key]
            return
        else:
            value[key] = json.loads(json.dumps(rng.choice(EDGE_VALUES)))
            return


def mutate_file_content(data, rng):
    with suppress(ValueError, IndexError):
        value = truncate_lists(json.loads(data))
        if rng.random() < 0.9:
            for _ in range(rng.randint(1, 4)):
                mutate_value(value, rng)
            return json.dumps(value).encode()
    start = rng.randrange(len(data))
    return (
        data[:start]
        + rng.randbytes(rng.randint(0, 3))
        + data[start + rng.choice([1, 9, len(data)]) :]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    directory = Path(tempfile.mkdtemp(prefix="fuzz-"))
    os.environ["TAULENS_CACHE"] = str(directory / "cache")
    failure_count = loaded_count = 0
    for seed in range(options.seed, options.seed + options.rounds):
        rng = random.Random(seed)
        source = rng.choice(options.files)
        path = directory / f"{seed}{source.suffix}"
        path.write_bytes(mutate_file_content(source.read_bytes(), rng))
        try:
            with suppress(tl.TaulensError):
                study = tl.load(path, conversations=True)
                loaded_count += 1
                for analysis in rng.sample(ANALYSES, 4):
                    with suppress(tl.TaulensError):
                        analysis(study)
            path.unlink()
        except BaseException as error:
            failure_count += 1
            frames = traceback.extract_tb(error.__traceback__)
            frame = next(frame for frame in reversed(frames) if "taulens" in frame.filename)
            print(f"{path}: {frame.filename}:{frame.lineno}: {error!r:.150}")
    print(f"{failure_count} failures; {loaded_count} of {options.rounds} loaded.")
    raise SystemExit(1 if failure_count else 0)


if __name__ == "__main__":
    main()
