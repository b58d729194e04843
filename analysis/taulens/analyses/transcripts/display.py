"""Render transcripts as HTML and as plain text."""

import hashlib
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import polars as pl

from taulens.analyses.transcripts.reading import Transcript, find_simulations, read_transcripts
from taulens.analyses.transcripts.selection import Outcome, select_simulations
from taulens.core.errors import InputError
from taulens.core.formatting import escape_control_characters, format_count
from taulens.core.notes import Note, warn_note
from taulens.core.validation import validate_arguments
from taulens.presentation import html
from taulens.study.run_notes import SYNTHETIC
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

_LINKED_PAGE_MAX_LENGTH = 400
_LABEL_WIDTH = 9


@dataclass(frozen=True, repr=False)
class TranscriptGrid:
    """Transcripts that display as HTML in a notebook, and print as plain text."""

    rows: Mapping[Any, Sequence[Transcript]]
    """By HTML anchor. The transcripts of one row are displayed side by side."""
    max_length: int | None = None
    """The limit on messages and on the characters of a tool result, in HTML. The limits for a call
    and for a text message are 4 and 10 times as high."""

    def _repr_html_(self) -> str:
        return html.render_template("conversations", rows=self.rows, max_length=self.max_length)

    def __repr__(self) -> str:
        texts = ("\n".join(_iter_lines(t)) for row in self.rows.values() for t in row)
        return escape_control_characters("\n\n".join(texts))

    def render_page(self, title: str, *notes: str) -> str:
        """Return a standalone HTML page, with `notes` under its `title`."""
        is_synthetic = any(transcript.synthetic for row in self.rows.values() for transcript in row)
        return html.render_template(
            "conversation_page",
            title=title,
            notes=notes,
            body=self._repr_html_(),
            synthetic="these conversations were" if is_synthetic else "",
        )


@validate_arguments
def show(
    study: Study,
    simulation: str | None = None,
    *,
    task: str | int | None = None,
    trial: int | None = None,
    outcome: Outcome | None = None,
    cause: str | None = None,
    detection: str | None = None,
    condition: str | None = None,
    limit: int = 5,
) -> TranscriptGrid:
    """Show conversations, with their gold actions, causes of failure and detected user errors.

    Args:
        study: The runs to search.
        simulation: A simulation's id, or a unique prefix of it.
        task: A task to show in every run, instead of `simulation`. An id that is not a number may
            be a unique prefix.
        trial: If given, only this trial is shown.
        outcome: As in `export_conversations`, like `cause`, `detection` and `condition`.
        limit: How many of those to show, if neither `simulation` nor `task` is given.

    Returns:
        An object that prints as text. In a notebook, it shows each trial's runs side by side.

    Examples:
        >>> tl.show(study, task=study.tasks["task_id"][0], trial=0)
    """
    criteria = (outcome, cause, detection, condition)
    if simulation is None and task is None and any(criteria):
        simulations = _select_first(select_simulations(study, *criteria), trial, limit)
        row_sizes = [1] * simulations.height
    else:
        simulations = find_simulations(study, simulation, task, trial)
        if any(criteria):
            matches = select_simulations(study.filter_simulations(simulations), *criteria)
            simulations = simulations.join(matches, SIMULATION_KEY, "semi", maintain_order="left")
        row_sizes = simulations.group_by("trial", maintain_order=True).len()["len"].to_list()
    transcripts = iter(read_transcripts(study, simulations))
    return TranscriptGrid(
        {index: list(islice(transcripts, size)) for index, size in enumerate(row_sizes)}
    )


def _select_first(simulations: pl.DataFrame, trial: int | None, limit: int) -> pl.DataFrame:
    if limit < 1:
        raise InputError(f"`limit` must be at least 1; got {limit}.")
    simulations = simulations if trial is None else simulations.filter(trial=trial)
    if simulations.is_empty():
        raise InputError(f"No conversation of trial {trial} meets all of the criteria.")
    if simulations.height > limit:
        message = f"Showing {limit:,} of {simulations.height:,} conversations. See `limit`."
        warn_note(Note("limited-conversations", message))
    return simulations.head(limit)


def render_linked_page(study: Study, rows: Sequence[Sequence[Sequence[str]]], title: str) -> str:
    """Render the page that a report's tables link to. Each of `rows` lists (run, simulation id)."""
    distinct_rows = dict.fromkeys(tuple(map(tuple, row)) for row in rows)
    keys = list(dict.fromkeys(key for row in distinct_rows for key in row))
    key_frame = pl.DataFrame(keys, dict.fromkeys(SIMULATION_KEY, pl.String), orient="row")
    transcripts = {(t.run, t.simulation_id): t for t in read_transcripts(study, key_frame)}
    grid_rows = {
        build_anchor(*row): [transcripts[key] for key in row if key in transcripts]
        for row in distinct_rows
    }
    note = (
        f"These are the {format_count(len(transcripts), 'conversation')} that the report's tables "
        f"link to, of {study.simulations.height:,}. Long messages are truncated. `taulens show` "
        "prints any in full."
    )
    grid = TranscriptGrid(grid_rows, _LINKED_PAGE_MAX_LENGTH)
    return grid.render_page(f"Conversations of {title}", note)


def build_anchor(*simulation_keys: Sequence[str]) -> str:
    """Return the URL fragment of a row of simulations, each a run and a simulation id."""
    keys = [list(key) for key in simulation_keys]
    return "c" + hashlib.sha256(ascii(keys).encode()).hexdigest()[:12]


def _iter_lines(transcript: Transcript) -> Iterator[str]:
    yield f"{transcript.run}, task {transcript.task_id or 'unknown'}, {transcript.simulation_id}"
    yield f"{transcript.summary} {SYNTHETIC if transcript.synthetic else ''}".strip()
    if transcript.instructions:
        yield _format_entry("brief", transcript.instructions)
    for action in transcript.actions:
        call = f"{action['name']} {action['arguments']} ({action['side']})"
        yield _format_entry("met" if action["met"] else "MISSED", call)
    yield from (_format_entry("FAILED", check) for check in transcript.failed_checks)
    yield from (_format_entry("STATE", difference) for difference in transcript.differences)
    yield from _iter_marks(transcript, None)
    yield ""
    for turn in transcript.turns:
        parts = filter(None, [turn["text"], *(f"→ {call}" for call in turn["calls"])])
        speaker = "error" if turn["failed"] else turn["speaker"]
        yield _format_entry(f"{turn['turn']:>3} {speaker:<5}", "\n".join(parts))
        yield from _iter_marks(transcript, turn["turn"])


def _iter_marks(transcript: Transcript, turn: int | None) -> Iterator[str]:
    yield from (_format_entry("CAUSE", cause) for cause in transcript.causes.get(turn, ()))
    yield from (_format_entry("VS PASS", text) for text in transcript.divergences.get(turn, ()))
    yield from (_format_entry("FLAG", flag) for flag in transcript.flags.get(turn, ()))


def _format_entry(label: str, text: str) -> str:
    return f"{label:>{_LABEL_WIDTH}}  {textwrap.indent(text, ' ' * (_LABEL_WIDTH + 2)).lstrip()}"
