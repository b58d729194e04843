"""Notes: what was left out of a result, or what weakens it."""

import warnings
from pathlib import Path
from typing import NamedTuple

lazy import polars as pl

from taulens.core.errors import TaulensWarning
from taulens.core.urls import strip_url_credentials


class Note(NamedTuple):
    """One caveat. Code branches on `code`, never on `message`."""

    code: str
    """A stable identifier in kebab case, such as `partial-run`."""
    message: str
    run: str | None = None
    """The run that it applies to, or None for the whole result."""


def join_notes(*messages: str | None) -> str:
    """Join `messages` with newlines, as in a `notes` column, without blanks and duplicates."""
    return "\n".join(dict.fromkeys(line for text in messages if text for line in text.split("\n")))


def warn_note(note: Note, category: type[TaulensWarning] = TaulensWarning) -> None:
    """Issue `note` as a warning, attributed to the first caller outside this package."""
    message = f"{note.run}: {note.message}" if note.run else note.message
    # Polars is skipped too, as `finalize` is often called through `DataFrame.pipe`.
    skipped = (str(Path(__file__).parents[1]), str(Path(pl.__file__).parent))
    warnings.warn(strip_url_credentials(message), category, skip_file_prefixes=skipped)
