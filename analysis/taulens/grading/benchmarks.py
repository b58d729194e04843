"""Facts about the benchmarks of tau2 2.0, which a single cell's file does not record."""

from itertools import product

type Cell = tuple[str, str]
"""A language and a domain."""

LANGUAGES = ("en", "es", "pt", "hi", "zh", "ko")

CROSSED_CONDITIONS = ("regular", "channel_heavy", "speech_heavy")
"""Crossed Pass^3 needs one pass in each of these audio conditions. They are not trials."""
CROSSED_CONDITION_FACTOR = "pass3_condition"
CROSSED_METRIC = "crossed_pass_3"
CROSSED_FILE = "benchmark-pass3.json"
CROSSED_BENCHMARKS = ("voice-v2-entity",)
"""The benchmarks whose leaderboard ranks by crossed Pass^3."""

_CORE_DOMAINS = ("airline", "retail", "telecom")
_FRAMES = {
    "text-v1": (LANGUAGES, _CORE_DOMAINS),
    "voice-v2": (LANGUAGES, _CORE_DOMAINS),
    "voice-v1": (("en",), _CORE_DOMAINS),
    "voice-v2-banking": (LANGUAGES, ("banking_knowledge",)),
    "voice-v2-entity": (LANGUAGES, ("intake",)),
}


def list_frame_cells(benchmark_version: str) -> list[Cell]:
    """List the cells that a benchmark is scored on, or none if the benchmark is unknown."""
    languages, domains = _FRAMES.get(benchmark_version, ((), ()))
    return list(product(languages, domains))


def format_cell(cell: Cell) -> str:
    return "-".join(cell)
