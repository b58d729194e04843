"""Print results to standard output, and everything else to standard error."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

lazy import polars as pl

from taulens.core.errors import TaulensWarning
from taulens.core.formatting import escape_control_characters
from taulens.core.urls import strip_url_credentials
lazy from taulens.presentation import writers
lazy from taulens.presentation.terminal import as_text
lazy from taulens.presentation.text_table import TextTable


def print_message(message: str | None) -> None:
    if message:
        sys.stdout.flush()  # Both streams may go to one pipe.
        print(escape_control_characters(strip_url_credentials(message)), file=sys.stderr)


def print_path(path: object) -> None:
    print(escape_control_characters(str(path)), flush=True)


@contextmanager
def print_warnings() -> Iterator[None]:
    """Print each distinct `TaulensWarning` once, without its source location."""
    printed, show_default = set(), warnings.showwarning

    def show_warning(message: Warning | str, category: type[Warning], *location: Any) -> None:
        if not issubclass(category, TaulensWarning):
            show_default(message, category, *location)
        elif str(message) not in printed:
            printed.add(str(message))
            print_message(f"Warning: {message}")

    with warnings.catch_warnings(action="always", category=TaulensWarning):
        warnings.showwarning = show_warning  # type: ignore[assignment]
        yield


def print_result(
    frame: pl.DataFrame, format: str, *layouts: Callable[[pl.DataFrame], TextTable]
) -> None:
    """Print `frame` as JSON or CSV, or else each of its `layouts` in `format`."""
    if format == "json":
        print(writers.as_json(frame))
    elif format == "csv":
        print(writers.as_csv(frame), end="")
    else:
        write_table = (
            as_text
            if format == "table"
            else {"markdown": writers.as_markdown, "latex": writers.as_latex}[format]
        )
        print("\n\n".join(write_table(layout(frame)) for layout in layouts))
