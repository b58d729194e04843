"""Find checks that no conversation can fail, or that none can pass."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from taulens.grading.matching import contains_required_text
from taulens.grading.signal import group_checks_by_component, is_database_checked
from taulens.grading.tasks import Criteria

KINDS = {
    "never-matches": "A required string has a comma, and commas are removed from what is said.",
    "in-greeting": "A required string is already in the agent's fixed opening.",
    "too-short": "A required string is so short that it matches inside other words and numbers.",
    "nothing-to-check": "The component is in the reward basis, but has nothing to check.",
    "inert": "The checks are outside the reward basis, so failing them costs nothing.",
}

# One Chinese character can be a word. It takes three bytes, where "4" and "IL" take fewer.
_MIN_REQUIRED_TEXT_BYTES = 3


class WeakCheck(Struct):
    kind: str
    component: str
    n_checks: int
    text: str | None = None


def find_weak_checks(
    criteria: Criteria | None, opening: Sequence[str], *, is_judged: bool = False
) -> Iterator[WeakCheck]:
    """With `is_judged`, a judge grades the required strings, so no substring test can be weak."""
    if criteria is None:
        return
    basis = criteria.reward_basis
    for text in (
        (criteria.communicate_info or ()) if "COMMUNICATE" in basis and not is_judged else ()
    ):
        if kind := _classify_required_text(text, opening):
            yield WeakCheck(kind, "COMMUNICATE", 1, text)
    if "DB" in basis and not is_database_checked(criteria):
        yield WeakCheck("nothing-to-check", "DB", 0)
    for component, checks in group_checks_by_component(criteria).items():
        # Gold actions also gate through DB, as they define the expected database state.
        is_gating = component in basis or (component == "ACTION" and "DB" in basis)
        if component in basis and not checks:
            yield WeakCheck("nothing-to-check", component, 0)
        elif checks and not is_gating:
            yield WeakCheck("inert", component, len(checks))


def _classify_required_text(text: str, opening: Sequence[str]) -> str | None:
    if not contains_required_text(text, [text]):
        return "never-matches"
    if contains_required_text(text, opening):
        return "in-greeting"
    return "too-short" if len(text.encode()) < _MIN_REQUIRED_TEXT_BYTES else None
