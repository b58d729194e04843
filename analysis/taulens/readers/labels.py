"""Parse a label file: one row per error of the simulated user, or per clean conversation."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from taulens.core.errors import InputError
from taulens.grading.user_errors import (
    CLEAN,
    KINDS,
    RESPONSIBLE_PARTIES,
    SEVERITIES,
    UNDIRECTED_CRITICAL,
)
from taulens.readers.tables import Cells, NoHeaderError, normalize_keyword, parse_table

REQUIRED_COLUMNS = ("simulation_id", "kind")
_OPTIONAL_COLUMNS = (
    "severity",
    "turn",
    "note",
    "labelled_by",
    "run",
    "draw",
    "actor",
    "responsible",
)

DRAW_PATTERN = (
    r"s(?P<sample>[0-9a-f]+)-(?P<stratum>[a-z])"
    r"-(?P<stratum_size>[1-9][0-9]{0,14})-of-(?P<population_size>[1-9][0-9]{0,14})"
    r"(?:-from-(?P<reviewed_population_size>[1-9][0-9]{0,14}))?"
)
"""The `draw` column, which identifies a row's sample and stratum.

It has the last part if the population was itself a review's sample of a larger one.
"""

_SYNONYMS = {"benign": "minor", "clean": CLEAN, "no_error": CLEAN}
_LABELLER_TYPES = {
    "model": "a model",
    "llm": "a model",
    "human": "people",
    "person": "people",
    "people": "people",
}
_UNKNOWN_LABELLER_TYPE = "someone not said to be a model or person"


class Label(Struct):
    file: str
    simulation_id: str
    run: str | None
    kind: str | None
    """None in a row that is not labelled yet."""
    severity: str | None
    turn: int | None
    evidence: str | None
    rater: str
    """`labelled_by` in lower case."""
    labeller: str
    """How notes credit the rater, which always states whether it is a model."""
    draw: str | None
    actor: str
    responsible: str | None


def parse_label_file(content: bytes, path: Path) -> list[Label]:
    """Parse the `content` of the label file at `path`.

    Raises:
        InputError: A cell is invalid, or a rater labels a conversation both clean and not.
    """
    rows = _parse_rows(content, path)
    raters = {rater for cells in rows.values() if (rater := cells.get("labelled_by"))}
    # If the file names only one rater, that also applies to the rows that name none.
    default_rater = raters.pop() if len(raters) == 1 else path.stem
    labels = []
    verdicts: dict[tuple[str | None, ...], bool] = {}
    for row_number, cells in rows.items():
        try:
            label = _parse_label(cells, path.name, cells.get("labelled_by") or default_rater)
            key = label.simulation_id, label.run, label.rater, label.actor
            is_clean = label.kind == CLEAN
            if label.kind and verdicts.setdefault(key, is_clean) != is_clean:
                raise ValueError(f"{label.simulation_id} has both an error and the kind {CLEAN}")
        except ValueError as error:
            raise InputError(f"{path}: row {row_number}: {error}.") from None
        labels.append(label)
    return labels


def _parse_rows(content: bytes, path: Path) -> dict[int, Cells]:
    try:
        return parse_table(content, path, REQUIRED_COLUMNS, _OPTIONAL_COLUMNS).rows
    except NoHeaderError:
        with suppress(NoHeaderError):  # A file may only say who is responsible for each failure.
            optional = [name for name in _OPTIONAL_COLUMNS if name != "responsible"]
            return parse_table(content, path, ("simulation_id", "responsible"), optional).rows
        raise


def _parse_label(cells: Cells, file_name: str, rater: str) -> Label:
    turn, draw = cells.get("turn"), cells.get("draw")
    actor = _parse_choice(cells, "actor", ["user", "agent"]) or "user"
    # The agent's kinds are those of the user's own detectors, so any name is valid.
    agent_kinds = [normalize_keyword(cells.get("kind") or "")] if actor == "agent" else []
    kind = _parse_choice(cells, "kind", [CLEAN, *KINDS, *agent_kinds])
    severities = [*SEVERITIES, UNDIRECTED_CRITICAL]
    severity = None if kind == CLEAN else _parse_choice(cells, "severity", severities)
    if not cells["simulation_id"]:
        raise ValueError("`simulation_id` is empty")
    if severity and not kind:
        raise ValueError(f"`severity` is {severity!r}, but `kind` is empty")
    if turn and not re.fullmatch(r"\d{1,9}([.,]\d*)?([eE]\+?0?\d)?", turn):
        raise ValueError(f"`turn` must be a non-negative integer; got {turn!r}")
    if draw and not re.fullmatch(DRAW_PATTERN, draw):
        raise ValueError(f"`draw` must be the value that label-sample wrote; got {draw!r}")
    return Label(
        file=file_name,
        # The CSV writer prefixes an apostrophe to a cell that a spreadsheet would evaluate.
        simulation_id=re.sub(r"^'(?=[=+@-])", "", cells["simulation_id"]),
        run=cells.get("run"),
        kind=kind,
        severity=severity,
        turn=round(float(turn.replace(",", "."))) if turn else None,
        evidence=cells.get("note"),
        rater=rater.lower(),
        labeller=_format_labeller(rater.lower()),
        draw=draw,
        actor=actor,
        responsible=_parse_choice(cells, "responsible", RESPONSIBLE_PARTIES),
    )


def _format_labeller(rater: str) -> str:
    labeller_type = _LABELLER_TYPES.get(normalize_keyword(rater).partition("_")[0])
    if labeller_type and rater.isalpha():
        return labeller_type
    return f"{rater} ({labeller_type or _UNKNOWN_LABELLER_TYPE})"


def _parse_choice(cells: Cells, column: str, choices: Collection[str]) -> str | None:
    value = normalize_keyword(cells.get(column) or "")
    value = _SYNONYMS.get(value, value)
    # An unknown value is rejected, as a misspelled "none" would otherwise count as an error.
    if value and value not in choices:
        raise ValueError(f"`{column}` must be one of {', '.join(choices)}; got {cells[column]!r}")
    return value or None
