"""Choose the baseline of a run among several candidates."""

import json
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from taulens.analyses.comparisons.pairing import Pair, Run
from taulens.core.formatting import format_list
from taulens.core.notes import Note, join_notes
from taulens.grading.domains import get_task_set_name
from taulens.study.factors import list_custom_factors
from taulens.study.settings import get_language
from taulens.study.study import Study


def find_baselines(arm: Run, candidates: Sequence[Run], names: tuple[str, str]) -> list[Pair]:
    """Pair `arm` with the most similar of `candidates`, or with each of them in a tie.

    Args:
        arm: The run that needs a baseline.
        candidates: The runs that may be its baseline.
        names: As in `Pair`.
    """
    for column in ("domain", "major_version", "language", "agent", *list_custom_factors(arm)):
        candidates = [run for run in candidates if run[column] == arm[column]] or candidates
    baselines = [run for run in candidates if _has_same_settings(run, arm)] or candidates
    messages = []
    if rejected := [run["run"] for run in candidates if run not in baselines]:
        messages.append(f"Not used as baseline, as their settings differ: {format_list(rejected)}.")
    baselines = [run for run in baselines if run["seed"] == arm["seed"]] or baselines
    if len(baselines) > 1 and len(nearest := _find_nearest_paths(arm, baselines)) < len(baselines):
        messages.append("Among equal runs, the baseline is the one with the most similar path.")
        baselines = nearest
    if len(baselines) > 1:
        messages.append(f"{len(baselines)} runs could be the baseline, so each is compared.")
    return [Pair(baseline, arm, names, join_notes(*messages)) for baseline in baselines]


def _find_nearest_paths(arm: Run, candidates: Sequence[Run]) -> list[Run]:
    components = set(PurePath(arm["path"]).parts)
    overlaps = [len(components.intersection(PurePath(run["path"]).parts)) for run in candidates]
    return [run for run, count in zip(candidates, overlaps, strict=True) if count == max(overlaps)]


def _has_same_settings(first: Run, second: Run) -> bool:
    columns = ["policy", "conditions", "scorer", "judge"]
    json_columns = ["agent_args", "voice", "retrieval"]
    if None not in (first["user_args"], second["user_args"]):  # A solo run has no user.
        columns.append("user")
        json_columns.append("user_args")
    return all(first[name] == second[name] for name in columns) and all(
        json.loads(first[name] or "null") == json.loads(second[name] or "null")
        for name in json_columns
    )


def find_determined_factors(
    baselines: Sequence[Run], arms: Sequence[Run], factors: Iterable[str]
) -> set[str]:
    """Return the `factors` of which `baselines` and `arms` have no value in common."""

    def list_levels(runs: Sequence[Run], name: str) -> set[object]:
        return {get_level(run, name) for run in runs if name != "user" or run["user"]}

    return {n for n in factors if list_levels(baselines, n).isdisjoint(list_levels(arms, n))}


def get_level(run: Run, factor: str) -> object:
    return get_language(run) if factor == "language" else run[factor]


def has_same_task_set(first: Run, second: Run) -> bool:
    return get_task_set_name(first["domain"]) == get_task_set_name(second["domain"])


def has_same_tasks(study: Study, first: Run, second: Run) -> bool:
    # Ids repeat across domains, so most of the shared ones must also have equal criteria.
    shared = study.tasks.filter(run=first["run"]).join(
        study.tasks.filter(run=second["run"]), on="task_id"
    )
    return 2 * (shared["grading_hash"] == shared["grading_hash_right"]).sum() > shared.height


def describe_unpaired(arms: Iterable[Run], pairs: Sequence[Pair], message: str) -> list[Note]:
    paired_labels = {label for pair in pairs for label in pair.key}
    labels = dict.fromkeys(arm["run"] for arm in arms if arm["run"] not in paired_labels)
    return [Note("unpaired-run", message, label) for label in labels]
