"""Infer what a run's file lacks: its agent's name, its domain and its tasks."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from taulens.core.formatting import format_count
from taulens.core.notes import Note
from taulens.core.struct_frames import build_frame
from taulens.grading.domains import get_task_set_name
from taulens.grading.releases import compute_short_hash, get_policy_hashes, normalize_policy_lines
from taulens.grading.tasks import hash_actions
from taulens.readers.domain_directory import DomainDirectory
from taulens.store import schema
from taulens.store.score_rows import build_task_row
from taulens.study.config import MatchedEntry

type Frames = dict[schema.Table, pl.DataFrame]

_BUILT_IN_AGENTS = ("llm_agent", "tau-bench")


def infer_names(
    headers: pl.DataFrame, entries: Sequence[MatchedEntry], directories: Sequence[DomainDirectory]
) -> tuple[pl.DataFrame, list[Note]]:
    """Fill `agent` and `domain` from `entries`, or else from content, never from a file name."""
    entries_by_key = defaultdict(list)
    for entry, keys in entries:
        for key in keys:
            entries_by_key[key].append(entry)
    agents, domains, notes = [], [], []
    for run in headers.iter_rows(named=True):
        key = run["sha256"]
        agent = run["agent"] or next((e.agent for e in entries_by_key[key] if e.agent), None)
        domain = run["domain"] or next((e.domain for e in entries_by_key[key] if e.domain), None)
        if not agent:
            message = "The file names no agent model. Give one with --agent."
            notes.append(Note("missing-agent", message, key))
            agent = run["agent_implementation"]
            if not agent or agent.startswith(_BUILT_IN_AGENTS):
                agent = "unnamed"
            if run["condition_fingerprint"]:  # Two packages without metadata are two agents.
                agent += f"-{run['condition_fingerprint'][:6]}"
        if not domain:
            domain = _infer_domain(run) or (directories[0].name if len(directories) == 1 else None)
            notes.append(_describe_missing_domain(key, domain))
        agents.append(agent)
        domains.append(domain or "unknown")
    return headers.with_columns(
        agent=pl.Series(agents, dtype=pl.String), domain=pl.Series(domains, dtype=pl.String)
    ), notes


def _describe_missing_domain(key: str, inferred: str | None) -> Note:
    if inferred:
        message = f"The file names no domain, and is taken to be of {inferred}."
        return Note("inferred-domain", message, key)
    return Note("missing-domain", "The file names no domain. Give one with --domain.", key)


def _infer_domain(run: Mapping[str, Any]) -> str | None:
    policy = run["policy"] or next(iter(run["simulation_policies"]), "")
    line_hashes = list(map(compute_short_hash, normalize_policy_lines(policy)))
    if line_hashes == get_policy_hashes("telecom-workflow"):
        return "telecom-workflow"
    heading = re.search(r"(?im)^# (airline|retail|telecom) agent policy", policy)
    return heading[1].lower() if heading else None


def attach_domain_tasks(
    frames: Frames, directories: Sequence[DomainDirectory]
) -> tuple[Frames, list[Note]]:
    """Add to each run without tasks those of its domain directory, if its action checks agree."""
    tasks, notes = frames[schema.TASKS], []
    without_tasks = frames[schema.RUNS].filter("task_ids_valid").join(tasks, "sha256", "anti")
    for key, domain in without_tasks["sha256", "domain"].rows():
        task_set = get_task_set_name(domain)
        matches = [d for d in directories if get_task_set_name(d.name) == task_set]
        if len(matches) != 1:
            continue
        [directory] = matches
        simulations = frames[schema.SIMULATIONS].filter(sha256=key)
        action_hashes = dict(
            simulations.group_by("task_id").agg(pl.col("checked_actions").drop_nulls()).rows()
        )
        simulated = [task for task in directory.read_tasks() if str(task.id) in action_hashes]
        mismatch_count = sum(
            not set(action_hashes[str(task.id)]) <= {hash_actions(task.gold_actions)}
            for task in simulated
        )
        if mismatch_count:
            # One mismatch shows another version, which may also differ where no check detects it.
            message = (
                f"The directory {directory.name} is not used: {mismatch_count:,} of its tasks have "
                "other gold actions than the run was graded on."
            )
            notes.append(Note("domain-directory-mismatch", message, key))
            continue
        task_count = format_count(len(simulated), "task")
        message = f"Its {task_count} are from the directory {directory.name}."
        notes.append(Note("tasks-from-directory", message, key))
        rows = build_frame(schema.TaskRow, list(map(build_task_row, simulated)))
        tasks = pl.concat([tasks, rows.with_columns(sha256=pl.lit(key))])
    return frames | {schema.TASKS: tasks}, notes
