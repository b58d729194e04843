"""Declare a command. The `cli` package builds the command line from these declarations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import click
lazy import polars as pl

lazy from taulens.presentation.text_table import TextTable
lazy from taulens.study.study import Study

type Option = Callable[[Callable[..., Any]], Callable[..., Any]]
"""A `click.option` decorator."""
type Handler = Callable[..., pl.DataFrame]
type Supplement = Callable[[Study, Mapping[str, Any]], TextTable | None]
"""Aliases, because a dataclass would evaluate the annotations and import Polars."""


class Section(StrEnum):
    """The headings of `taulens --help`, in order."""

    SCORES = "Scores and costs"
    COMPARISONS = "Comparisons"
    DIFFICULTY = "Difficulty"
    DIAGNOSIS = "Failures and conversations"
    COVERAGE = "Task coverage"
    USER_ERRORS = "User-simulator errors"
    AUDIT = "Audit and provenance"
    WORKSPACE = "Reports, SQL and files"


@dataclass(frozen=True)
class AnalysisCommand:
    """A command that loads one study, calls one function and prints the resulting frame.

    Attributes:
        name: The command's name. It calls the public function of that name, with `_` for `-`.
        section: Its heading in `--help`.
        help: Its description. The first paragraph is shown in the list of commands.
        options: Its options, which are passed to the function as keywords.
        layouts: Names in `taulens.layouts`, or a function from the options to such names. If
            empty, the table is derived from the result's schema.
        reads_conversations: Whether to convert messages while loading, to save a second pass.
        requires_runs: If False, domain directories and submissions are sufficient input.
        supplement: Returns a further table for the study and the options, or None. It is not
            printed in JSON or CSV.
        handler: Called instead of the public function, with the study and the options.
    """

    name: str
    section: Section
    help: str
    options: Sequence[Option] = ()
    layouts: Sequence[str] | Callable[[Mapping[str, Any]], Sequence[str]] = ()
    reads_conversations: bool = False
    requires_runs: bool = True
    supplement: Supplement | None = None
    handler: Handler | None = None


class CustomCommand(NamedTuple):
    """A command with its own arguments, output or exit status."""

    section: Section
    command: click.Command
