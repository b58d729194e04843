"""Pair the runs that differ in one factor and agree in the others."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, cycle, islice

from taulens.analyses.comparisons.baselines import (
    describe_unpaired,
    find_baselines,
    find_determined_factors,
    get_level,
    has_same_task_set,
    has_same_tasks,
)
from taulens.analyses.comparisons.pairing import Pair, Pairing, Run
from taulens.analyses.pooling.groups import build_cell_key, partition_runs
from taulens.core.errors import IncomparableRunsError, InputError
from taulens.core.formatting import format_list
from taulens.core.validation import describe_value
from taulens.study.factors import build_sort_key, resolve_factors
from taulens.study.run_filters import filter_runs
from taulens.study.scores import InfraErrors
from taulens.study.study import Study

type FactorLevel = str | Mapping[str, object]
"""`"FACTOR=BASELINE"` or `{"FACTOR": BASELINE}`. A factor alone stands for all pairs of levels."""

_MAX_LEVELS_WITHOUT_BASELINE = 20


def pair_by_factor(
    study: Study, vary: FactorLevel, infra_errors: InfraErrors, *, across_domains: bool = False
) -> Pairing:
    """Pair each run with the run at the baseline level of `vary` that has its other factors.

    Raises:
        InputError: The factor or its level does not exist, or no two runs can be paired.
    """
    runs = study.runs.to_dicts()
    factor, pairs = match_levels(study, runs, vary, "vary")
    pairs = [
        pair
        for pair in pairs
        if has_same_task_set(pair.baseline, pair.arm)
        or (
            (across_domains or factor == "domain")
            and has_same_tasks(study, pair.baseline, pair.arm)
        )
    ]
    if not pairs:
        raise IncomparableRunsError(
            f"No two runs on the same tasks differ in {factor} and agree in the other factors."
        )
    baseline_names = {pair.names[0] for pair in pairs}
    arms = [
        r for g in partition_runs(runs, [factor]) if g.label not in baseline_names for r in g.runs
    ]
    message = f"No run that differs only in {factor} to pair with."
    return Pairing(study, pairs, infra_errors, describe_unpaired(arms, pairs, message))


def match_levels(
    study: Study, runs: Sequence[Run], argument: FactorLevel, keyword: str
) -> tuple[str, list[Pair]]:
    """Return the factor that `argument` names, and the pairs of `runs` that differ in it."""
    factor, baseline_value = _parse_factor_level(study, argument, keyword)
    levels = partition_runs(runs, [factor])
    if baseline_value is ...:
        if len(levels) > _MAX_LEVELS_WITHOUT_BASELINE:
            raise InputError(
                f"`{keyword}` compares all pairs of at most {_MAX_LEVELS_WITHOUT_BASELINE} levels; "
                f"{factor} has {len(levels):,}. Name the baseline, as in {factor}=VALUE."
            )
        level_pairs = list(combinations(levels, 2))
    else:
        value = filter_runs(study.runs, [], {factor: baseline_value})[factor][0]
        baselines = [level for level in levels if level.runs[0][factor] == value]
        if not baselines:
            choices = format_list((level.label for level in levels), 8)
            raise InputError(f"`{keyword}`: the baseline must be one of {choices}; got {value!r}.")
        level_pairs = [(baselines[0], level) for level in levels if level is not baselines[0]]
    others = [name for name in study.factors if name != factor]
    return factor, [
        replace(pair, varied=factor)
        for baseline, arm in level_pairs
        for pair in _match_runs(baseline.runs, arm.runs, others, (baseline.label, arm.label))
    ]


def _parse_factor_level(study: Study, argument: FactorLevel, keyword: str) -> tuple[str, object]:
    """Return the factor and its baseline, which is `...` if none is named."""
    value: object
    if isinstance(argument, str):
        name, separator, text = map(str.strip, argument.partition("="))
        value = text if separator else ...
    elif isinstance(argument, Mapping) and len(argument) == 1:
        [(name, value)] = argument.items()
    else:
        raise InputError(
            f"`{keyword}` must be 'FACTOR=BASELINE' or a dict with one key; got "
            f"{describe_value(argument)}."
        )
    return resolve_factors(study.runs, name, keyword)[0], value


def _match_runs(
    baselines: Sequence[Run], arms: Sequence[Run], factors: Sequence[str], names: tuple[str, str]
) -> Iterator[Pair]:
    determined = find_determined_factors(baselines, arms, factors)
    matched = [name for name in factors if name not in {*determined, "seed"}]
    # A determined domain is still matched on its task set, which `pair_by_factor` checks.
    blocks = defaultdict(list)
    for arm in arms:
        blocks[tuple(get_level(arm, name) for name in factors if name != "seed")].append(arm)
    for block in blocks.values():
        candidates = [run for run in baselines if _has_same_levels(run, block[0], matched)]
        candidates = [run for run in candidates if has_same_task_set(run, block[0])] or candidates
        for baseline_seed, arm_seed in _match_seeds(candidates, block):
            seeded = [run for run in candidates if run["seed"] == baseline_seed]
            repeats = [run for run in block if run["seed"] == arm_seed]
            pairs = [pair for arm in repeats for pair in find_baselines(arm, seeded, names)]
            if len(pairs) == len(seeded) * len(repeats) and _are_repeats(seeded, repeats):
                matches = zip(cycle(seeded), cycle(repeats), strict=False)
                count = max(len(seeded), len(repeats))
                pairs = [Pair(*runs, names) for runs in islice(matches, count)]
            yield from pairs


def _are_repeats(baselines: Sequence[Run], arms: Sequence[Run]) -> bool:
    """Return whether each side has several whole runs of one experiment, in no order."""
    return all(
        len(runs) > 1
        and len(set(map(build_cell_key, runs))) == 1
        and not any(run["subset"] or run["partial"] or run["outcome_selection"] for run in runs)
        and len({run["n_recorded"] for run in runs}) == 1
        for runs in (baselines, arms)
    )


def _has_same_levels(first: Run, second: Run, factors: Sequence[str]) -> bool:
    return all(
        get_level(first, name) == get_level(second, name)
        or (name == "user" and None in (first["user"], second["user"]))
        for name in factors
    )


def _match_seeds(baselines: Sequence[Run], arms: Sequence[Run]) -> list[tuple[object, object]]:
    """Pair equal seeds, then the others in order, so that n seeds give n pairs and not n²."""
    first, second = (
        sorted({r["seed"] for r in runs}, key=build_sort_key) for runs in (baselines, arms)
    )
    only_first, only_second = (
        [s for s in first if s not in second],
        [s for s in second if s not in first],
    )
    remainder = zip(cycle(only_first or first), cycle(only_second or second), strict=False)
    return [
        *((seed, seed) for seed in first if seed in second),
        *islice(remainder, max(len(only_first), len(only_second))),
    ]
