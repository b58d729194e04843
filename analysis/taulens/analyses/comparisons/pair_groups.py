"""Divide pairs of runs into the groups whose gaps are pooled."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from taulens.analyses.comparisons.pair_context import describe_pairs
from taulens.analyses.comparisons.pairing import PAIR, Pair, Pairing, Run
from taulens.analyses.pooling.benchmark_frames import describe_frame_sample
from taulens.analyses.pooling.context import describe_missing_values, describe_pooling, merge_notes
from taulens.analyses.pooling.groups import (
    Group,
    build_cell_key,
    build_member,
    partition_runs,
    select_strata,
)
from taulens.analyses.pooling.measures import Measure
from taulens.analyses.pooling.task_values import Member
from taulens.core.formatting import format_list
from taulens.core.notes import join_notes
from taulens.core.row_names import format_pair_names
from taulens.study.factors import GroupBy, format_level, resolve_factors
from taulens.study.settings import get_task_set_and_language

type Contrast = tuple[Pair, ...]
"""One pair or, in an interaction, the pair at the baseline level and the pair at the other."""

_TEST_NOTE_CODES = ("unequal-trials", "k-limit")
"""Notes on a pair's own test, which do not hold for a pooled one."""
_OVERLAP_NOTE_CODES = ("no-paired-tasks", "disjoint-task-ids", "unpaired-tasks")
"""Notes on a pair's tasks, which other shards or repeats in its group can make untrue."""


@dataclass
class PairGroup(Group):
    contrasts: list[Contrast] = field(default_factory=list)
    """Only those whose last arm is among `runs` are used."""
    baseline: str = ""
    arm: str = ""
    confounds: str = ""
    repeats: dict[str, list[Run]] = field(default_factory=dict)
    """By the label of a baseline, its other seeds that are in no pair."""

    def list_used_contrasts(self) -> list[Contrast]:
        labels = {run["run"] for run in self.runs}
        return [contrast for contrast in self.contrasts if contrast[-1].arm["run"] in labels]

    @property
    def all_runs(self) -> list[Run]:
        runs = (run for contrast in self.list_used_contrasts() for run in _list_terms(contrast))
        return list({r["run"]: r for run in runs for r in self._list_repeats(run)}.values())

    def _list_repeats(self, run: Run) -> list[Run]:
        return [run, *self.repeats.get(run["run"], ())]

    def iter_members(self) -> Iterator[Member]:
        cells: dict[Hashable, int] = {}
        for contrast in self.list_used_contrasts() if self.is_complete else ():
            runs = _list_terms(contrast)
            cell = cells.setdefault(tuple(map(build_cell_key, runs)), len(cells))
            for term, run in enumerate(runs):
                for repeat in self._list_repeats(run):
                    yield build_member(self.label, repeat, cell, term, like=runs[-1])

    def describe(self) -> dict[str, Any]:
        """Return the columns that are the same at every k."""
        baselines = [contrast[-1].baseline for contrast in self.list_used_contrasts()]
        shared = {
            f"baseline_{name}": baselines[0][name]
            for name in ("run", "mode")
            if len({run[name] for run in baselines}) == 1
        }
        return shared | {
            "group": self.label,
            "baseline": self.baseline,
            "arm": self.arm,
            "n_pairs": len(baselines),
            "confounds": self.confounds,
        }


def _list_terms(contrast: Contrast) -> list[Run]:
    return [run for pair in contrast for run in (pair.baseline, pair.arm)]


def group_pairs(
    pairs: Pairing, group_by: GroupBy, measure: Measure, *, is_pooled: bool | None = None
) -> list[PairGroup]:
    """Group `pairs` by factors of their arms. Without `is_pooled`, each pair is a group."""
    contrasts: list[Contrast] = [(pair,) for pair in pairs.pairs]
    if not (is_pooled or group_by):
        groups = list_single_groups(contrasts)
    else:
        groups = pool_contrasts(pairs, contrasts, group_by)
    add_pair_notes(pairs, groups, measure)
    return groups


def list_single_groups(contrasts: Sequence[Contrast]) -> list[PairGroup]:
    pairs = [contrast[-1] for contrast in contrasts]
    names = format_pair_names(
        [{"mode": p.arm["mode"], **dict(zip(PAIR, p.key, strict=True))} for p in pairs]
    )
    return [
        PairGroup(name, [pair.arm], contrasts=[contrast], baseline=pair.key[0], arm=pair.key[1])
        for name, pair, contrast in zip(names, pairs, contrasts, strict=True)
    ]


def pool_contrasts(
    pairs: Pairing, contrasts: Sequence[Contrast], group_by: GroupBy, implied: Sequence[str] = ()
) -> list[PairGroup]:
    """Group `contrasts` by their two sides and by factors of their last arm.

    Gaps in different modes, major versions or benchmarks are never pooled, whatever `group_by` is.

    Args:
        pairs: The pairing that `contrasts` are from.
        contrasts: What to group.
        group_by: Columns of `runs`.
        implied: Further columns in which all `contrasts` agree, and that labels omit.
    """
    factors = resolve_factors(pairs.study.runs, group_by or (), "group_by")
    by_sides = defaultdict(list)
    for contrast in contrasts:
        by_sides[contrast[-1].names].append(contrast)
    separated = [
        name
        for name in ("mode", "major_version", "benchmark_version")
        if any(len({c[-1].arm[name] for c in same} - {None}) > 1 for same in by_sides.values())
    ]
    factors = list(dict.fromkeys([*factors, *separated]))
    groups = [
        _build_group(pairs, same, part, [name for name in factors if name not in implied])
        for same in by_sides.values()
        for part in partition_runs({c[-1].arm["run"]: c[-1].arm for c in same}.values(), factors)
    ]
    family_columns = ["mode", "major_version"]
    if pairs.study.runs["benchmark_version"].drop_nulls().n_unique() > 1:
        family_columns.append("benchmark_version")
    families = defaultdict(list)
    for group in groups:
        families[tuple(group.runs[0][name] for name in family_columns)].append(group)
    runs = pairs.study.runs.select("agent_variant", "domain", *family_columns).rows()
    for family, members in families.items():
        # A domain in which only the baseline was run is missing from the gap too.
        agents = {c[-1].baseline["agent_variant"] for g in members for c in g.contrasts}
        domains = (
            domain for agent, domain, *key in runs if agent in agents and tuple(key) == family
        )
        is_across_domains = any(
            c[-1].baseline["domain"] != c[-1].arm["domain"] for g in members for c in g.contrasts
        )
        select_strata(members, [*factors, *implied], () if is_across_domains else domains)
    return groups


def _build_group(
    pairs: Pairing, contrasts: Sequence[Contrast], part: Group, factors: Sequence[str]
) -> PairGroup:
    baseline, arm = contrasts[0][-1].names
    levels = {name: format_level(name, part.runs[0]) for name in factors}
    levels = {name: text for name, text in levels.items() if text != arm}
    label = f"{arm} against {baseline}"
    label += f" on {levels.pop('domain')}" if "domain" in levels else ""
    label += f" ({', '.join(levels.values())})" if levels else ""
    arms = {run["run"] for run in part.runs}
    members = [contrast for contrast in contrasts if contrast[-1].arm["run"] in arms]
    group = PairGroup(label, part.runs, part.factors, contrasts=members, baseline=baseline, arm=arm)
    biases = pairs.selection_biases
    refused = [p for c in members for p in c if p.key in biases and biases[p.key].is_refused]
    refused += [
        pair
        for contrast in members
        for pair in contrast
        if pair not in refused
        and (pair.baseline["outcome_selection"] or pair.arm["outcome_selection"])
    ]
    empty = [pair for contrast in members for pair in contrast if _has_empty_run(pair)]
    excluded = [*refused, *empty]
    if usable := [
        contrast for contrast in members if not any(pair in excluded for pair in contrast)
    ]:
        group.contrasts = usable
        group.runs = list({c[-1].arm["run"]: c[-1].arm for c in usable}.values())
        group.notes += [
            f"Left out, as its tasks were selected by outcome: {p.key[1]} against {p.key[0]}."
            for p in refused
        ]
        group.notes += [
            f"Left out, as a run has no simulations: {p.key[1]} against {p.key[0]}." for p in empty
        ]
    if {"seed", "run", "path", "sha256"}.isdisjoint(part.factors):
        group.repeats = _find_unpaired_seeds(pairs, group.contrasts)
    return group


def _has_empty_run(pair: Pair) -> bool:
    return not (pair.baseline["n_recorded"] and pair.arm["n_recorded"])


def _find_unpaired_seeds(pairs: Pairing, contrasts: Sequence[Contrast]) -> dict[str, list[Run]]:
    """Find the repeats of each default-mode baseline, as `mode_pairs` pairs only one seed."""
    baselines = [
        pair.baseline
        for contrast in contrasts
        for pair in contrast
        if pair.names == ("default", pair.arm["mode"]) and not pair.varied
    ]
    if not baselines:
        return {}
    by_cell, paired = defaultdict[Hashable, list[Run]](list), {run["run"] for run in baselines}
    for run in pairs.study.runs.filter("task_ids_valid", mode="default").to_dicts():
        if not run["outcome_selection"] and run["run"] not in paired:
            by_cell[build_cell_key(run)].append(run)
    return {baseline["run"]: by_cell[build_cell_key(baseline)] for baseline in baselines}


def list_unpaired_cells(pairs: Pairing, group: PairGroup) -> list[tuple[str, str]]:
    """List the task sets and languages that the baseline of `group` has, and no such arm has."""
    last_pair = group.contrasts[0][-1]
    arms = {contrast[-1].arm["agent_variant"] for contrast in group.contrasts}
    columns = ["agent_variant", "mode", "major_version", last_pair.varied or "mode"]
    baselines = {tuple(c[-1].baseline[name] for name in columns) for c in group.contrasts}
    expected = {
        get_task_set_and_language(run)
        for run in pairs.study.runs.select(
            *dict.fromkeys([*columns, "domain", "language"])
        ).to_dicts()
        if tuple(run[name] for name in columns) in baselines
    }
    paired = {
        get_task_set_and_language(run)
        for pair in pairs.pairs
        if pair.names == last_pair.names
        and pair.arm["agent_variant"] in arms
        and not _has_empty_run(pair)
        for run in (pair.baseline, pair.arm)
    }
    return sorted(expected - paired)


def add_pair_notes(pairs: Pairing, groups: Sequence[PairGroup], measure: Measure) -> None:
    """Give each group the confounds and notes of its pairs."""
    omitted_codes = [*_TEST_NOTE_CODES]
    if any(len(group.contrasts) > 1 for group in groups):
        omitted_codes += _OVERLAP_NOTE_CODES
    if any(any(group.repeats.values()) for group in groups):
        omitted_codes.append("baseline-choice")
    sample_notes = [
        describe_frame_sample(group, group.contrasts[0][-1].varied)
        if group.factors or len(group.contrasts) > 1
        else None
        for group in groups
    ]
    if all(sample_notes):
        omitted_codes.append("task-subset")
    descriptions = describe_pairs(pairs, omitted_codes).rows_by_key(PAIR, named=True, unique=True)
    is_multilingual = pairs.study.runs["language"].fill_null("en").n_unique() > 1
    for group, sample_note in zip(groups, sample_notes, strict=True):
        group.is_sample = bool(sample_note)
        group.notes += filter(None, [sample_note])
        used = {pair.key: pair for contrast in group.list_used_contrasts() for pair in contrast}
        texts = defaultdict[str, dict[str, str]](dict)
        for key in used:
            for column in ("confounds", "notes"):
                texts[column][key[1]] = join_notes(
                    texts[column].get(key[1]), descriptions[key][column]
                )
        group.confounds = join_notes(*merge_notes(texts["confounds"]))
        group.notes += [*describe_pooling(group), *merge_notes(texts["notes"])]
        group.notes += describe_missing_values(group, measure)
        if any(group.repeats.values()):
            group.notes.append("The baseline's seeds are pooled as trials.")
        if is_multilingual and len(group.factors) + len(group.contrasts) > 1:
            task_sets = {get_task_set_and_language(run)[0] for run in group.runs}
            cells = [
                f"{d} ({lang})" for d, lang in list_unpaired_cells(pairs, group) if d in task_sets
            ]
            group.notes += [f"Left out, as only one side has it: {format_list(cells)}."] * bool(
                cells
            )
        if any(bias.is_refused for key, bias in pairs.selection_biases.items() if key in used):
            group.is_complete = False
