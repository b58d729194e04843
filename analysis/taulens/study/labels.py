"""Build short, unique labels for agents and runs."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, compress, takewhile
from typing import Any

import polars as pl

from taulens.grading.benchmarks import CROSSED_CONDITION_FACTOR
from taulens.grading.claims import shorten_model_name
from taulens.readers.decompression import COMPRESSION_SUFFIX
from taulens.study.factors import format_level, list_custom_factors

type Run = Mapping[str, Any]

QUALIFYING_FACTORS = ("language", "reasoning_effort")
"""The built-in factors that qualify a label as the user's own do."""

_MAX_QUALIFIER_LENGTH, _MAX_LEVELS_LENGTH = 32, 48
_JSON_SUFFIX = re.compile(rf"\.json{COMPRESSION_SUFFIX}$")


def build_agent_labels(models: Sequence[str]) -> list[str]:
    """Shorten model names, unless that would make two of them equal."""
    short_names = {model: _abbreviate_model(model) for model in models}
    counts = Counter(short_names.values())
    return [short_names[model] if counts[short_names[model]] == 1 else model for model in models]


def attach_agent_variants(runs: pl.DataFrame) -> pl.DataFrame:
    """Add `agent_variant` and `agent_order`, which set apart the checkpoints of one model name."""
    # A factor that only goes with the domain or the mode does not describe the agent.
    custom = [n for n in list_custom_factors(runs.columns) if n != CROSSED_CONDITION_FACTOR]
    condition = ("agent", "domain", "mode")
    factors = [*custom, "reasoning_effort"]
    level_counts = [
        *(pl.col(name).n_unique().over(condition) for name in custom),
        pl.col("reasoning_effort").n_unique().over(*condition, *custom),
    ]
    varies = runs.with_columns(level_counts).select((pl.col(factors) > 1).any().over("agent"))
    variants = []
    for run, is_varying in zip(
        runs.select("agent_label", *factors).to_dicts(), varies.rows(), strict=True
    ):
        levels = _format_levels(run, compress(factors, is_varying))
        variants.append(f"{run['agent_label']} ({levels})" if levels else run["agent_label"])
    indices = {variant: index for index, variant in enumerate(dict.fromkeys(variants))}
    return runs.with_columns(
        agent_variant=pl.Series(variants, dtype=pl.String),
        agent_order=pl.Series([indices[variant] for variant in variants], dtype=pl.Int64),
    )


def _format_levels(run: Run, factors: Iterable[str]) -> str:
    return ", ".join(format_level(name, run) for name in factors if run[name] is not None)


def _abbreviate_model(model: str) -> str:
    name = shorten_model_name(model)
    # OpenAI names a fine-tune ft:base:organisation:suffix:id.
    if fine_tune := re.fullmatch(r"ft:([^:]+):[^:]*:([^:]*):([^:]+)", name):
        return f"ft:{fine_tune[1]}:{fine_tune[2] or fine_tune[3]}"
    return name or model


def build_run_labels(
    runs: Sequence[Run], declared_labels: Sequence[str | None], factors: Sequence[str]
) -> list[str]:
    """Label each run agent/domain/mode, with a qualifier if that is ambiguous.

    Args:
        runs: Rows of `runs`.
        declared_labels: For each run, a label to use instead, or None.
        factors: The columns that qualify a label in preference to anything else.
    """
    indices_by_name = defaultdict(list)
    for index, run in enumerate(runs):
        if not declared_labels[index]:
            mode = [] if run["mode"] == "default" else [run["mode"]]
            indices_by_name["/".join([run["agent_label"], run["domain"], *mode])].append(index)
    labels = dict(enumerate(declared_labels))
    used_labels = set(declared_labels)
    for name, indices in indices_by_name.items():
        qualifiers = _choose_qualifiers([runs[index] for index in indices], factors)
        for index, qualifier in zip(indices, qualifiers, strict=True):
            label = f"{name} ({qualifier})" if qualifier else name
            while label in used_labels:
                label += "+"
            used_labels.add(label)
            labels[index] = label
    return [str(label) for label in labels.values()]


def _choose_qualifiers(runs: Sequence[Run], factors: Sequence[str]) -> list[str]:
    """Return the first kind of qualifier that is short and differs between all `runs`."""
    if len(runs) == 1:
        return [""]
    varying = [name for name in factors if len({run[name] for run in runs}) > 1]
    declared = [name for name in varying if name not in QUALIFYING_FACTORS]
    factor_lists = [declared, varying, [*varying, "seed"]] if varying else []
    for qualifiers, max_length in chain(
        (
            ([_format_levels(run, names) for run in runs], _MAX_LEVELS_LENGTH)
            for names in factor_lists
        ),
        (
            (build_qualifiers(runs), _MAX_QUALIFIER_LENGTH)
            for build_qualifiers in _QUALIFIER_BUILDERS
        ),
    ):
        is_unique = len(set(qualifiers)) == len(runs)
        if is_unique and all(0 < len(text) <= max_length for text in qualifiers):
            return qualifiers
    return [f"#{number}" for number in range(1, len(runs) + 1)]


def _extract_path_differences(runs: Sequence[Run]) -> list[str]:
    """Return the path of each run without the prefix and suffix that all of them share."""
    paths = [
        re.split(r"(?<=[/\\_.])", _JSON_SUFFIX.sub("", run.get("name", run["path"])))
        for run in runs
    ]
    prefix_length = min(_measure_common_prefix(paths), min(map(len, paths)) - 1)
    suffix_length = _measure_common_prefix([path[prefix_length + 1 :][::-1] for path in paths])
    return [
        "".join(path[prefix_length : len(path) - suffix_length]).strip("/\\_.") for path in paths
    ]


def _measure_common_prefix(paths: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def _describe_conditions(runs: Sequence[Run], template: str) -> list[str]:
    """Format each run's conditions that are not the same in all of `runs`."""
    conditions = [json.loads(run["conditions"] or "{}") for run in runs]
    varying = {
        name
        for name in set().union(*conditions)
        if any(other.get(name) != conditions[0].get(name) for other in conditions)
    }
    return [
        ", ".join(template.format(name=k, value=v) for k, v in values.items() if k in varying)
        for values in conditions
    ]


_QUALIFIER_BUILDERS: tuple[Callable[[Sequence[Run]], list[str]], ...] = (
    lambda runs: [f"user {_abbreviate_model(run['user'] or 'none')}" for run in runs],
    lambda runs: [run["agent_implementation"] or "" for run in runs],
    lambda runs: _describe_conditions(runs, "{name} {value}"),
    lambda runs: _describe_conditions(runs, "{value}"),
    _extract_path_differences,
    lambda runs: [run.get("stated_name") or "" for run in runs],
)
