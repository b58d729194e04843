"""Convert one input file into cached tables. This module runs in the workers."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Struct
lazy import polars as pl

from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.hashing import compute_content_hash
from taulens.readers import formats, tau2, voice
from taulens.readers.archives import Document, iter_documents
from taulens.readers.column_map import ColumnMap
from taulens.readers.errors import NotARunError
from taulens.readers.records import Message, MessageOutline, Run, bind_type_parameter
from taulens.readers.secrets import Redactor, collect_strings
from taulens.readers.sources import Source
from taulens.store.blocks import Blocks, pack_rows
from taulens.store.cache import Cache, FileSignature, TableGroup, build_file_key
from taulens.store.conversation_rows import build_conversation_rows
from taulens.store.schema import MESSAGES, Table
from taulens.store.score_rows import Rows, ScoreRowBuilder
lazy from taulens.core.struct_frames import scan_rows
lazy from taulens.store.frames import concatenate_parquet, encode_parquet

_BATCH_MESSAGES = 100_000
_MIN_PARQUET_MESSAGES = 500
"""Smaller runs are stored as blocks, as a Parquet file takes milliseconds to write and open."""
_GENERATED_FIELDS = ("timestamp", "call_id")
"""Distinct in every row, and never a credential."""


def convert_source(source: Source, groups: Sequence[TableGroup], cache: Cache) -> str:
    """Cache the tables in `groups` for the current content of `source`, and return its file key."""
    signature = FileSignature.from_files(source.files, source.column_map)
    files = source.iter_contents()
    path, data = next(files)
    sha256 = (
        compute_content_hash(source.files)
        if len(source.files) > 1
        else hashlib.sha256(data).hexdigest()
    )
    file_key = build_file_key(sha256, source.column_map)
    tables = None
    if not cache.has(file_key, groups):
        tables = _FileTables(file_key, with_conversations="conversations" in groups)
        with closing(iter_documents(path, data, files)) as documents:
            for document in documents:
                tables.add_document(document, source.column_map)
        if not tables.run_count:
            raise NotARunError(f"{path}: not a run, nor an archive that contains one.")
    if FileSignature.from_files(source.files, source.column_map).key != signature.key:
        raise InputError(f"{source.path}: the file changed while it was being read. Try again.")
    if tables:
        tables.write(cache)
    cache.set_cached_hash(signature, file_key)
    return file_key


class _FileTables:
    """Accumulates the tables of the runs in one file."""

    def __init__(self, file_key: str, *, with_conversations: bool) -> None:
        self.run_count = 0
        self._file_key, self._with_conversations = file_key, with_conversations
        self._scores = defaultdict[str, Blocks](dict)
        self._conversations = defaultdict[str, Blocks](dict)
        self._parquet_parts = defaultdict[str, list[bytes]](list)

    def add_document(self, document: Document, column_map: ColumnMap) -> None:
        redactor, undecoded_fields = Redactor(), set[str]()
        message_type = Message if self._with_conversations else MessageOutline
        try:
            runs = formats.read_runs(document, column_map, message_type, undecoded_fields)
        except NotARunError:
            if document.member is None:
                raise
            return
        for run in runs if document.ignored_members else ():
            names = format_list(document.ignored_members)
            run.notes.append(f"Only runs are read from an archive. Extract it to use {names}.")
        # Process all headers first, so that one run's credentials are redacted in the others too.
        score_builders = [
            ScoreRowBuilder(run, redactor, self._file_key[:8] + "+" * index, document.member)
            for index, run in enumerate(runs, self.run_count)
        ]
        for run, score_builder in zip(runs, score_builders, strict=True):
            key = f"{self._file_key}-{self.run_count}" if self.run_count else self._file_key
            self.run_count += 1
            for batch in _iter_conversation_batches(
                run, score_builder, document.path, with_conversations=self._with_conversations
            ):
                self._add_conversations(key, batch, redactor)
            for table, rows in _iter_redacted_tables(
                score_builder.build_rows(undecoded_fields), redactor
            ):
                self._scores[table.name][key] = pack_rows(rows)

    def _add_conversations(self, key: str, batch: Rows, redactor: Redactor) -> None:
        for table, rows in _iter_redacted_tables(batch, redactor):
            if (
                len(batch[MESSAGES]) < _MIN_PARQUET_MESSAGES
                and key not in self._conversations[table.name]
            ):
                self._conversations[table.name][key] = pack_rows(rows)
            else:
                self._parquet_parts[table.name].append(_encode_rows(table, rows, key))

    def write(self, cache: Cache) -> None:
        cache.put(self._file_key, "scores", self._scores, {})
        if self._with_conversations:
            parquet = {
                table: concatenate_parquet(parts) for table, parts in self._parquet_parts.items()
            }
            cache.put(self._file_key, "conversations", self._conversations, parquet)


def _iter_conversation_batches(
    run: Run, score_builder: ScoreRowBuilder, path: Path, *, with_conversations: bool
) -> Iterator[Rows]:
    """Add each simulation to `score_builder`, and yield the conversation rows in batches."""
    batch: dict[Table, Any] = defaultdict(list)
    is_empty = True
    for position, simulation in run.simulations:
        is_empty = False
        if simulation.ticks:
            # In a simulation with ticks, each stored message is a speech chunk rather than a turn.
            simulation.messages = voice.merge_ticks(simulation.ticks) or simulation.messages
        row = score_builder.add_simulation(position, simulation)
        if with_conversations:
            task = (
                None if row.graded_as_task is False else score_builder.tasks.get(row.task_id or "")
            )
            for table, rows in build_conversation_rows(position, simulation, task).items():
                batch[table] += rows
            if len(batch[MESSAGES]) > _BATCH_MESSAGES:
                yield batch
                batch.clear()
    if is_empty and run.index:
        raise InputError(
            f"{path}: its index lists {len(run.index):,} simulations, but none was found. Keep it "
            f"as {tau2.RESULTS_FILE} next to its {tau2.SIMULATIONS_DIRECTORY}/ directory."
        )
    yield batch


def _iter_redacted_tables(
    batch: Rows, redactor: Redactor
) -> Iterator[tuple[Table, Sequence[Struct]]]:
    """Yield each non-empty table of `batch`, with credentials redacted."""
    for table, rows in list(batch.items()):
        if not rows:
            continue
        if redactor.scan_texts(_collect_texts(table, rows)):
            rows = msgspec.convert(
                redactor.redact(msgspec.to_builtins(rows)), bind_type_parameter(list, table.row)
            )
        yield table, rows


def _collect_texts(table: Table, rows: Sequence[Struct]) -> set[str]:
    """Return the distinct strings of `rows`. Tool results repeat, so this shortens the scan."""
    texts: set[Any] = set()
    for name, is_list in _list_text_fields(table):
        values = filter(None, map(attrgetter(name), rows))
        if is_list:
            collect_strings(msgspec.to_builtins(list(values)), texts)
        else:
            texts.update(values)
    return texts


@cache
def _list_text_fields(table: Table) -> list[tuple[str, bool]]:
    """Return each field that can contain text from a run, and whether it is a list."""
    types = {name: {hint, *get_args(hint)} for name, hint in get_type_hints(table.row).items()}
    return [
        (name, is_list)
        for name, options in types.items()
        if (is_list := any(get_origin(option) is list for option in options)) or str in options
        if name not in _GENERATED_FIELDS
    ]


def _encode_rows(table: Table, rows: Sequence[Struct], key: str) -> bytes:
    return encode_parquet(scan_rows(table.row, rows).with_columns(sha256=pl.lit(key)))
