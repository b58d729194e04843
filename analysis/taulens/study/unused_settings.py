"""Report an `agent`, `domain` or `column_map` that has no effect."""

from collections.abc import Iterator, Sequence

import polars as pl

from taulens.core.errors import UnusedColumnMapError, UnusedSettingWarning
from taulens.core.formatting import format_list
from taulens.core.notes import Note, warn_note
from taulens.study.config import MatchedEntry
from taulens.study.discovery import Discovery


def check_unused_settings(
    headers: pl.DataFrame, entries: Sequence[MatchedEntry], discovery: Discovery
) -> None:
    """Warn of an unused name, and raise `UnusedColumnMapError` for an unused column map.

    Args:
        headers: The runs as their files state them.
        entries: Each entry with the keys of its runs. The last holds the arguments of `load`.
        discovery: The files that were read.
    """
    for note in _describe_unused_names(headers, entries, discovery):
        warn_note(note, UnusedSettingWarning)
    for column_map in {source.column_map for source in discovery.hashes} - {()}:
        file_keys = [key for s, key in discovery.hashes.items() if s.column_map == column_map]
        uses = headers.filter(pl.col("sha256").is_in(file_keys))["uses_column_map"].drop_nulls()
        if uses.len() and not uses.any():
            headings = format_list(repr(heading) for _, heading in column_map)
            raise UnusedColumnMapError(f"No table has what column_map names: {headings}.")


def _describe_unused_names(
    headers: pl.DataFrame, entries: Sequence[MatchedEntry], discovery: Discovery
) -> Iterator[Note]:
    for number, (entry, keys) in enumerate(entries, 1):
        for name in ("agent", "domain"):
            if not (value := getattr(entry, name)):
                continue
            stated = headers.filter(pl.col("sha256").is_in(keys))[name]
            if stated.has_nulls() or value in stated:
                continue
            prefix = "" if number == len(entries) else f"{discovery.config_file}: {entry.path!r}: "
            yield Note(
                "unused-setting",
                f"{prefix}{name}={value!r} applies to no run: it only names runs whose file has no "
                f"{name}. To select runs, use `where` or `Study.filter`.",
            )
