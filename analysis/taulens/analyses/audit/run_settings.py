"""The recorded settings, texts and tasks by which runs are identified and compared."""

from typing import Any

from taulens.study.domain_snapshot import DomainSnapshot, build_run_snapshots
from taulens.study.study import Study

CONDITION_NAMES = {
    "mode": "mode",
    "user": "user model",
    "user_implementation": "user implementation",
    "user_args": "user arguments",
    "user_persona": "user persona",
    "voice": "voice settings",
    "retrieval": "retrieval settings",
    "conditions": "conditions",
    "max_steps": "step limit",
    "max_errors": "error limit",
}
"""The display names of the settings that affect a score, other than the agent's."""
TEXT_NAMES = {"policy": "policy", "user_guidelines": "simulator guidelines"}
RECORDED_SETTINGS = (
    "domain",
    "agent",
    "agent_implementation",
    "agent_args",
    *CONDITION_NAMES,
    "seed",
    "num_trials",
    "git_commit",
    "major_version",
    "language",
    "scorer",
    "judge",
)


def list_run_snapshots(study: Study) -> list[tuple[dict[str, Any], DomainSnapshot]]:
    """Return each row of `study.runs` with its snapshot."""
    paths = [study.store.sources[key].path for key in study.runs["sha256"]]
    snapshots = build_run_snapshots(study.runs, study.tasks, "run", paths)
    return list(zip(study.runs.to_dicts(), snapshots, strict=True))
