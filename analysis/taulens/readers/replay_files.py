"""The format of the file that `taulens replay` writes. A change to it needs a new version."""

from pathlib import Path

from msgspec import Struct

from taulens.readers.versioned_files import read_versioned_file

REPLAY_FORMAT = "taulens-replay"
REPLAY_VERSION = 1


class StateDifference(Struct, gc=False):
    """A field of the final database. A value is JSON, or None if the field is absent."""

    path: str
    expected: str | None
    actual: str | None


class ResultMismatch(Struct, gc=False):
    """The first difference between a call's stored and replayed results."""

    turn: int
    tool: str
    path: str
    stored: str | None
    replayed: str | None
    is_error_text: bool
    """Whether both results are errors, which releases of tau2 word differently."""


class VerdictMismatch(Struct, gc=False):
    component: str
    name: str | None
    stored: bool
    is_gating: bool


class ReplayedSimulation(Struct, kw_only=True, omit_defaults=True):
    position: int
    simulation_id: str
    error: str | None = None
    """Why it was not assessed. If set, the fields below have their defaults."""
    is_task_mismatch: bool = False
    """Whether it was replayed on the gold actions in its checks, which are not its task's."""
    n_database_verdicts: int = 0
    n_assertion_verdicts: int = 0
    n_results: int = 0
    verdict_mismatches: list[VerdictMismatch] = []
    result_mismatches: list[ResultMismatch] = []
    differences: list[StateDifference] = []
    regraded_passed: bool | None = None
    """The outcome on the other version of its task, if one was given."""
    is_scenario_changed: bool = False
    """Whether that version has another scenario or initial state."""

    @property
    def is_reproduced(self) -> bool:
        has_other_result = any(not item.is_error_text for item in self.result_mismatches)
        return not (self.error or self.verdict_mismatches or has_other_result)


class ReplayedRun(Struct):
    sha256: str
    is_regraded: bool
    simulations: list[ReplayedSimulation]


class ReplayedTask(Struct, gc=False):
    domain: str
    grading_hash: str
    idle_db_match: bool
    """The database verdict of a conversation without calls."""
    idle_assertions_met: bool
    failing_gold_steps: list[int]
    """The indexes of the gold actions that raise, which tau2 skips."""


class ReplayFile(Struct):
    format: str
    version: int
    tau2: dict[str, str]
    """The interpreter's version (`python`), and a hash of tau2's code (`source_hash`)."""
    tool_types: dict[str, dict[str, bool]]
    """Whether each tool mutates state, by domain."""
    task_verdicts: list[ReplayedTask]
    replays: list[ReplayedRun]


def read_replay_file(path: Path) -> ReplayFile:
    return read_versioned_file(path, ReplayFile, REPLAY_FORMAT, REPLAY_VERSION)
