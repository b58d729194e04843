"""The calls that a diagnosis reads, and the findings that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple


class Cause(StrEnum):
    MISSING_WRITE = "missing_write"
    EXTRA_WRITE = "extra_write"
    WRONG_ARGUMENT = "wrong_argument"
    WRONG_TOOL = "wrong_tool"
    WRONG_RECORD = "wrong_record"
    WRITE_ERROR = "write_error"
    ITEM_ORDER = "item_order"
    WRONG_STATE = "wrong_state"
    MISSING_CALL = "missing_call"
    MISSING_TRANSFER = "missing_transfer"
    MISSING_COMMUNICATION = "missing_communication"
    FAILED_JUDGE = "failed_judge"
    EARLY_TERMINATION = "early_termination"
    UNEXPLAINED = "unexplained"


@dataclass(slots=True, eq=False)
class Call:
    """An observed or a gold call. A call through a dispatcher is that of the inner tool."""

    tool: str
    arguments: dict[str, Any]
    side: str
    writes: bool | None
    """None if the tool's type is unknown."""
    is_dispatched: bool = False
    compare_args: Sequence[str] | None = None
    """The arguments that the action check of a gold call compares, or None for all."""
    turn: int | None = None
    succeeded: bool = True
    result: str = ""
    """The start of the result."""
    repeats_result: bool = False
    """Whether it returned a record exactly as it was before, and so changed nothing."""
    charge_count: int = 0
    """The occurrences of `WriteRules.charge_argument` in the result."""


class Finding(NamedTuple):
    cause: Cause
    side: str | None = None
    tool: str | None = None
    argument: str | None = None
    expected: Any = None
    actual: Any = None
    turn: int | None = None
    record: str | None = None
    detail: str | None = None


class Check(NamedTuple):
    """A gating check that is stored as not met."""

    component: str
    step: int
    name: str | None


class Conversation(NamedTuple):
    calls: Sequence[Call]
    gold: Sequence[Call]
    failed_checks: Sequence[Check]
    assertions: Sequence[str]
    """The names of the task's assertion functions."""
    setup_functions: Sequence[str]
    failing_gold_steps: Sequence[int]
    """The indexes of the gold calls that raise, as far as a replay has shown."""
