"""Decide which run is the baseline of which."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from taulens.analyses.comparisons.baselines import (
    describe_unpaired,
    find_baselines,
    find_determined_factors,
    has_same_task_set,
    has_same_tasks,
)
from taulens.analyses.comparisons.factor_pairs import FactorLevel, pair_by_factor
from taulens.analyses.comparisons.pairing import Pair, Pairing, Run
from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.notes import Note
from taulens.core.validation import validate_arguments
from taulens.study.combine import combine_studies
from taulens.study.factors import list_custom_factors
from taulens.study.scores import InfraErrors
from taulens.study.settings import MAJOR_VERSION, get_language, list_grader_differences
from taulens.study.study import Study

_NO_ABLATION = "No ablation: every run is in the default mode, with none solo or given the plan."
_NO_COMPARISON = (
    "No comparison: pass --vary FACTOR=BASELINE, or declare a baseline and its arms under "
    "[[comparisons]] in study.toml."
)
# `Pairing.remark` continues these two sentences with the labels of the runs.
_NO_DEFAULT_RUN = (
    "No default-mode run of the same agent, domain, language and tau2 version to pair with."
)
_NO_BASELINE = "No baseline of the same domain, mode and language to pair with."


class _Comparison(NamedTuple):
    baselines: Study
    arms: Study
    across_domains: bool


@validate_arguments
def mode_pairs(study: Study, *, infra_errors: InfraErrors = "fail") -> Pairing:
    """Pair each run in another mode with the same agent's default run on the same tasks.

    Args:
        study: The runs to pair.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        The pairs, with a note for each run that has no baseline.

    Examples:
        >>> tl.task_gaps(tl.mode_pairs(study, infra_errors="drop"))
    """
    runs = study.runs.to_dicts()
    default_runs = [run for run in runs if run["mode"] == "default"]
    arms = [run for run in runs if run["mode"] != "default"]
    if not arms:
        return Pairing(study, [], infra_errors, [Note("no-pairs", _NO_ABLATION)])
    custom = set(list_custom_factors(study.runs.columns))
    matched = {
        mode: custom
        - find_determined_factors(default_runs, [r for r in arms if r["mode"] == mode], custom)
        for mode in {arm["mode"] for arm in arms}
    }
    pairs = []
    for arm in arms:
        candidates = [r for r in default_runs if _is_mode_baseline(r, arm, matched[arm["mode"]])]
        pairs += find_baselines(arm, candidates, ("default", arm["mode"]))
    return Pairing(study, pairs, infra_errors, describe_unpaired(arms, pairs, _NO_DEFAULT_RUN))


@validate_arguments
def run_pairs(
    baseline: Study,
    *arms: Study,
    vary: FactorLevel | None = None,
    across_domains: bool = False,
    infra_errors: InfraErrors = "fail",
) -> Pairing:
    """Pair each run of `arms` with the run of `baseline` that has its domain and mode.

    Args:
        baseline: The baseline runs. Without `arms`, the comparisons that its `study.toml`
            declares are paired, or else its two agents.
        arms: The runs to compare with the baseline.
        vary: A factor and its baseline level, as `"agent=gpt-4.1"` or `{"step": 100}`. The runs of
            `baseline` are then paired on all other factors. A factor alone pairs all its levels.
        across_domains: Whether to pair differently named domains that have the same tasks.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        The pairs, with a note for each run that has no baseline.

    Raises:
        InputError: An arm that was passed or declared has no run with a baseline.

    Examples:
        >>> pairs = tl.run_pairs(study.select("heron-mini"), study.select("heron-large"))
        >>> tl.gaps(pairs)
    """
    if vary:
        study = combine_studies(baseline, *arms) if arms else baseline
        return pair_by_factor(study, vary, infra_errors, across_domains=across_domains)
    study, baseline_note = baseline, None
    if arms:
        study = combine_studies(baseline, *arms)
        comparisons = [_Comparison(baseline, arm, across_domains) for arm in arms]
    elif study.options.config.comparisons:
        comparisons = _list_declared_comparisons(study)
    else:
        comparisons = _infer_comparisons(study)
        if comparisons:
            name = comparisons[0].baselines.runs["agent_label"][0]
            message = f"The baseline is {name}, as the shorter of the two agents' names."
            baseline_note = Note("inferred-baseline", message)
    if not comparisons:
        return Pairing(study, [], infra_errors, [Note("no-pairs", _NO_COMPARISON)])
    pairs: list[Pair] = []
    arm_runs: list[Run] = []
    for comparison, names in zip(comparisons, _build_side_names(study, comparisons), strict=True):
        matches = _match_runs(study, comparison, names)
        if not matches and baseline_note is None:
            raise InputError(
                f"Cannot pair {format_list(comparison.arms.runs['run'])} with "
                f"{format_list(comparison.baselines.runs['run'])}: they share no domain and mode. "
                "Runs of different domains pair only if they have the same tasks, and are named "
                "one against one or with `across_domains` (--across-domains)."
            )
        pairs += matches
        arm_runs += _select_runs(study, comparison.arms)
    notes = describe_unpaired(arm_runs, pairs, _NO_BASELINE)
    return Pairing(study, _deduplicate_pairs(pairs), infra_errors, notes, baseline_note)


def find_all_pairs(study: Study, infra_errors: InfraErrors) -> Pairing:
    """Return the pairs of `mode_pairs` and `run_pairs`, without notes on unpaired runs."""
    pairs = [*mode_pairs(study).pairs, *run_pairs(study).pairs]
    return Pairing(study, _deduplicate_pairs(pairs), infra_errors)


def list_test_families(source: Study | Pairing, infra_errors: InfraErrors | None) -> list[Pairing]:
    """Return `source` if it is a pairing, or else its `mode_pairs` and its `run_pairs`."""
    pairings = [as_pairing(source, infra_errors)]
    if isinstance(source, Study):
        pairings.append(run_pairs(source, infra_errors=pairings[0].infra_errors))
    if any(pairing.pairs for pairing in pairings):
        # That a study has no pair of one kind is no caveat on the pairs of the other kind.
        return [p for p in pairings if p.pairs or any(note.run for note in p.notes)]
    return pairings


@validate_arguments
def as_pairing(source: Study | Pairing, infra_errors: InfraErrors | None = None) -> Pairing:
    """Return `source` if it is a pairing, or else its `mode_pairs`.

    Args:
        source: A study or a pairing.
        infra_errors: The rule to apply. None keeps a pairing's rule, and is "fail" for a study.
    """
    if isinstance(source, Study):
        return mode_pairs(source, infra_errors=infra_errors or "fail")
    if infra_errors is None or infra_errors == source.infra_errors:
        return source
    return replace(source, infra_errors=infra_errors)


def _list_declared_comparisons(study: Study) -> list[_Comparison]:
    return [
        _Comparison(study.select(declared.baseline), study.select(arm), declared.across_domains)
        for declared in study.options.config.comparisons
        for arm in declared.arms
    ]


def _infer_comparisons(study: Study) -> list[_Comparison]:
    # The shorter name is the baseline, as a fine-tune's name extends its base model's.
    agents = sorted(study.runs["agent"].unique(), key=lambda agent: (len(agent), agent))
    if len(agents) != 2:
        return []
    baselines, arms = (study.filter(pl.col("agent") == agent) for agent in agents)
    return [_Comparison(baselines, arms, across_domains=False)]


def _select_runs(study: Study, subset: Study) -> Sequence[Run]:
    """Select the runs of `subset` by hash, as combining studies may have changed their labels."""
    return study.runs.filter(pl.col("sha256").is_in(subset.runs["sha256"].to_list())).to_dicts()


def _build_side_names(study: Study, comparisons: Sequence[_Comparison]) -> list[tuple[str, str]]:
    """Name each baseline and arm by the first property in which all of them differ."""
    sides = {tuple(s.runs["sha256"]): s for c in comparisons for s in (c.baselines, c.arms)}
    runs = [_select_runs(study, side) for side in sides.values()]

    def list_values(column: str) -> list[str]:
        return [format_list(dict.fromkeys(run[column] for run in same), 1) for same in runs]

    directories = [side.provenance.root.name for side in sides.values()]
    candidates = [*map(list_values, ("agent_label", "agent_variant", "mode")), directories]
    names = next((n for n in candidates if len(set(n)) == len(n)), list_values("run"))
    by_side = dict(zip(sides, names, strict=True))
    return [
        (by_side[tuple(c.baselines.runs["sha256"])], by_side[tuple(c.arms.runs["sha256"])])
        for c in comparisons
    ]


def _match_runs(study: Study, comparison: _Comparison, names: tuple[str, str]) -> list[Pair]:
    baselines = _select_runs(study, comparison.baselines)
    arms = _select_runs(study, comparison.arms)
    is_one_to_one = len(baselines) == len(arms) == 1
    allows_other_domain = comparison.across_domains or is_one_to_one
    # Groups with no mode in common were chosen to differ in mode, and likewise in language.
    allows_other_mode = {run["mode"] for run in baselines}.isdisjoint(run["mode"] for run in arms)
    allows_other_language = set(map(get_language, baselines)).isdisjoint(map(get_language, arms))

    def is_candidate(run: Run, arm: Run) -> bool:
        return (
            (is_one_to_one or run != arm)
            and (allows_other_mode or run["mode"] == arm["mode"])
            and (allows_other_language or get_language(run) == get_language(arm))
            and (
                has_same_task_set(run, arm)
                or (allows_other_domain and has_same_tasks(study, run, arm))
            )
        )

    return [
        pair
        for arm in arms
        for pair in find_baselines(arm, [run for run in baselines if is_candidate(run, arm)], names)
    ]


def _is_mode_baseline(run: Run, arm: Run, factors: Iterable[str]) -> bool:
    return (
        run["agent"] == arm["agent"]
        and all(run[name] == arm[name] for name in factors)
        and has_same_task_set(run, arm)
        and list_grader_differences(run, arm).keys().isdisjoint([MAJOR_VERSION, "language"])
    )


def _deduplicate_pairs(pairs: Iterable[Pair]) -> list[Pair]:
    return list({pair.key: pair for pair in pairs}.values())
