"""Declare and register the audit's checks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Flag, auto

from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Outcome, Severity

type CheckFunction = Callable[[AuditInputs], Iterable[Outcome]]


class Scope(Flag):
    """The kinds of input that a check reads."""

    RUN = auto()
    DOMAIN = auto()
    SUBMISSION = auto()
    PACKAGE = auto()


@dataclass(frozen=True)
class Check:
    """One check of the audit.

    Attributes:
        id: The value of the `check` column, which `[[accept]]` rules refer to.
        severity: The severity of a finding that does not override it.
        scope: The check runs only if the study has an input of one of these kinds.
        description: What a finding means for the score.
        function: Yields the outcomes for all inputs at once.
    """

    id: str
    severity: Severity
    scope: Scope
    description: str
    function: CheckFunction


REGISTERED_CHECKS: dict[str, Check] = {}
"""The checks of the modules imported so far. `runner.CHECKS` has all of them, in order."""


def register_check(
    check_id: str, severity: Severity, scope: Scope, description: str
) -> Callable[[CheckFunction], CheckFunction]:
    """Return a decorator that registers its function as a `Check`."""

    def register_function(function: CheckFunction) -> CheckFunction:
        REGISTERED_CHECKS[check_id] = Check(check_id, severity, scope, description, function)
        return function

    return register_function
