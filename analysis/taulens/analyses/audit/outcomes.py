"""What a check reports about a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Severity = Literal["error", "warning", "note"]


@dataclass(slots=True)
class Outcome:
    """One statement about the file at `path`.

    Attributes:
        path: The file or directory.
        message: A sentence for the audit's row.
        count: The number of items that `message` is about.
        run_key: The run's `sha256`, which orders the outcomes of a file with several runs.
    """

    path: Path
    message: str = ""
    count: int = 1
    run_key: str | None = None


@dataclass(slots=True)
class Examined(Outcome):
    """The check applied. The runner reports it as passed unless it has a finding in `path`."""


@dataclass(slots=True)
class NotChecked(Outcome):
    """The file lacks what the check needs, as `message` states."""


@dataclass(slots=True, kw_only=True)
class Finding(Outcome):
    """The check found a problem.

    Attributes:
        evidence: Lines that support `message`.
        simulation_ids: The affected simulations.
        severity: Overrides the check's severity.
        meaning: Overrides the check's description.
    """

    evidence: Sequence[str] = ()
    simulation_ids: Sequence[str] = ()
    severity: Severity | None = None
    meaning: str | None = None
