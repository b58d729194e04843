"""Assemble the cached runs into a `Study`, one named step at a time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path

import polars as pl

from taulens.core.notes import Note
from taulens.grading.modes import MODES
from taulens.readers.domain_directory import TOOL_TYPES_FILE
from taulens.readers.sources import Skipped, Source
from taulens.readers.tau2 import RESULTS_FILE
from taulens.store import schema
from taulens.store.blocks import Blocks
from taulens.store.cache import Cache
from taulens.store.columns import get_column_descriptions
from taulens.store.frames import decode_table
from taulens.store.run_store import RunStore
from taulens.study.annotations import read_annotations
from taulens.study.artifacts import read_artifacts
from taulens.study.crossed_passes import attach_crossed_passes
from taulens.study.deduplication import describe_copies, find_redundant_runs, mark_copies
from taulens.study.discovery import Discovery
from taulens.study.entries import apply_entries, match_entries
from taulens.study.factor_sources import attach_factors, describe_undeclared_factors
from taulens.study.factors import build_sort_key
from taulens.study.labels import (
    QUALIFYING_FACTORS,
    attach_agent_variants,
    build_agent_labels,
    build_run_labels,
)
from taulens.study.metadata_inference import Frames, attach_domain_tasks, infer_names
from taulens.study.package_copies import find_package_copies
from taulens.study.provenance import Provenance, build_skipped_table, hash_inputs
from taulens.study.replays import read_replays
from taulens.study.run_index import RunIndex, build_run_index
from taulens.study.run_notes import attach_run_counts, build_notes_table, describe_unreadable_files
from taulens.study.settings import FACTOR_PREFIX
from taulens.study.study import Study, StudyOptions
from taulens.study.subsets import mark_subsets
from taulens.study.tables import LONG_TEXT_COLUMNS, StudyTables, attach_notes_column
from taulens.study.tool_types import ToolTypes
from taulens.study.unused_settings import check_unused_settings
from taulens.study.write_rules import read_write_rules


def assemble_study(discovery: Discovery, cache: Cache, executor: Executor | None) -> Study:
    """Build the study from the cached score tables of the files in `discovery`.

    Runs get their labels in `_build_tables`. Until then they are identified by the key `sha256`,
    which is also the `run` of each step's notes.
    """
    headers, blocks = _load_blocks(discovery, cache, executor)
    index = build_run_index(discovery, headers)
    headers = index.attach_paths(headers)
    entries = match_entries(discovery, index.sources)
    check_unused_settings(headers, entries, discovery)
    headers, factor_notes = attach_factors(headers, entries, index)
    headers, name_notes = infer_names(headers, entries, discovery.domains)
    notes = [*factor_notes, *name_notes, *_describe_unmapped_tables(headers, index)]

    frames = _decode_blocks(blocks, headers, discovery)
    frames, task_notes = attach_domain_tasks(frames, discovery.domains)
    frames, copy_notes, copies = _deduplicate_runs(frames, index)
    frames, labels, merge_notes = apply_entries(frames, entries, index.names, discovery.config_file)
    skipped = [*discovery.skipped, *index.skipped, *copies]
    notes += [*task_notes, *copy_notes, *merge_notes, *describe_unreadable_files(skipped)]
    tables = _build_tables(frames, labels, notes, discovery)

    type_files = _find_tool_type_files(discovery, index.sources, tables.runs)
    checked_tools = tables.checked_tools.join(
        tables.runs["run", "domain"], on="run", maintain_order="left"
    )
    replays = read_replays(discovery.replay_files, set(index.sources))
    tool_types = ToolTypes.from_files(type_files, checked_tools, replays.list_tool_types())
    package_keys = set(headers.filter("is_package_cell", pl.col("member").is_null())["sha256"])
    artifacts = read_artifacts(
        discovery, (source for source, key in index.files.items() if key in package_keys)
    )
    root, hashes = hash_inputs(
        discovery, index.files, artifacts.references, (file for file, _ in type_files)
    )
    return Study(
        tables,
        Provenance(
            root,
            hashes,
            index.files,
            build_skipped_table(skipped),
            discovery.config_file,
            tuple(discovery.scanned_directories),
        ),
        artifacts,
        read_annotations(discovery, tables.simulations, replays, set(index.sources)),
        RunStore(index.sources, cache, executor, headers),
        StudyOptions(discovery.config, tool_types, read_write_rules(discovery.rule_files)),
    )


def _load_blocks(
    discovery: Discovery, cache: Cache, executor: Executor | None
) -> tuple[pl.DataFrame, dict[schema.Table, Blocks]]:
    """Return the header of each run, and the other score tables, which are still encoded."""
    sources = discovery.get_first_sources()
    blocks = RunStore(sources, cache, executor).load_scores(sources)
    header_blocks = blocks.pop(schema.RUNS)
    return decode_table(schema.RUNS, header_blocks, header_blocks), blocks


def _describe_unmapped_tables(headers: pl.DataFrame, index: RunIndex) -> list[Note]:
    message = "Read by its own headings, as it has none of those in the column map."
    return [
        Note("column-map-not-applied", message, key)
        for key in headers.filter(uses_column_map=False)["sha256"]
        if index.sources[key].column_map
    ]


def _decode_blocks(
    blocks: dict[schema.Table, Blocks], headers: pl.DataFrame, discovery: Discovery
) -> Frames:
    """Decode the tables, and remove each from `blocks` to release its memory."""
    # Rows that are decoded in their final order need no second copy to sort them.
    keys = _sort_runs(headers, discovery)["sha256"].to_list()
    frames = {table: decode_table(table, blocks.pop(table), keys) for table in list(blocks)}
    return frames | {schema.RUNS: headers}


def _deduplicate_runs(frames: Frames, index: RunIndex) -> tuple[Frames, list[Note], list[Skipped]]:
    """Mark the duplicate simulations, and remove the runs that hold only duplicates."""
    runs, names = frames[schema.RUNS], index.names
    simulations = mark_copies(frames[schema.SIMULATIONS], runs)
    notes, skipped = describe_copies(simulations, names), []
    for source, key in index.files.items():
        if index.sources[key] != source:
            message = f"Counted once: {index.file_names[source]} is the same file."
            notes.append(Note("duplicate-file", message, key))
            skipped.append(Skipped(source.path, f"the same file as {names[key]}"))
    redundant = find_redundant_runs(simulations)
    skipped += [
        Skipped(index.get_path(key), f"a copy of {names[owner]}")
        for key, owner in redundant.items()
    ]
    frames = frames | {schema.SIMULATIONS: simulations}
    package_copies = find_package_copies(frames, index.sources)
    notes += [
        Note("duplicates-counted", f"Counted once: {names[key]} lists the same outcomes.", owner)
        for key, owner in package_copies.items()
    ]
    runs = runs.remove(pl.col("sha256").is_in([*redundant, *package_copies]))
    return frames | {schema.RUNS: runs}, notes, skipped


def _build_tables(
    frames: Frames, labels: Mapping[str, str], notes: Iterable[Note], discovery: Discovery
) -> StudyTables:
    """Label and sort all rows, and add the marks and notes of each run."""
    runs = _label_runs(_sort_runs(frames[schema.RUNS], discovery), labels)
    tasks = _label_rows(frames[schema.TASKS], runs, "sha256")
    checked_tools = _label_rows(frames[schema.CHECKED_TOOLS], runs, "sha256")
    origins = _label_rows(frames[schema.SIMULATIONS], runs, "owner")
    simulations = origins if origins["kept"].all() else origins.filter("kept")
    runs = mark_subsets(runs, tasks, simulations, discovery.domains)
    runs = attach_run_counts(runs, tasks, simulations)
    notes_table = build_notes_table(runs, [*notes, *describe_undeclared_factors(runs)])
    runs = attach_agent_variants(_select_public_columns(attach_notes_column(runs, notes_table)))
    simulations = simulations.select(list(get_column_descriptions(schema.SIMULATIONS)))
    return StudyTables(
        runs=runs,
        tasks=tasks.select(list(get_column_descriptions(schema.TASKS))),
        simulations=attach_crossed_passes(simulations, runs),
        origins=origins["sha256", "position", "run", "simulation_id", "task_id", "kept"],
        checked_tools=checked_tools["run", "name", "tool_type"],
        notes=notes_table,
    )


def _sort_runs(runs: pl.DataFrame, discovery: Discovery) -> pl.DataFrame:
    """Add `agent_label`, and sort by it unless `study.toml` lists the runs."""
    runs = runs.with_columns(
        agent_label=pl.Series(build_agent_labels(runs["agent"].to_list()), dtype=pl.String)
    )
    if discovery.config.runs:
        return runs.sort("order")
    # Levels without digits keep the order of their files or rows.
    numbered = (
        n for n in _list_factor_columns(runs) if runs[n].cast(pl.String).str.contains(r"\d").any()
    )
    factor_ranks = (_rank_levels(runs[name]) for name in numbered)
    mode = pl.col("mode").cast(pl.Enum(MODES))
    return runs.sort("domain", "agent_label", mode, *factor_ranks, "order")


def _list_factor_columns(runs: pl.DataFrame) -> list[str]:
    return [name for name in runs.columns if name.startswith(FACTOR_PREFIX)]


def _rank_levels(values: pl.Series) -> pl.Expr:
    ranks = {value: i for i, value in enumerate(sorted(values.unique(), key=build_sort_key))}
    return pl.lit(pl.Series([ranks[value] for value in values]))


def _select_public_columns(runs: pl.DataFrame) -> pl.DataFrame:
    """Select the documented columns and the user's factors, without their prefix."""
    return runs.with_columns(agent_variant=None, agent_order=None).select(
        *get_column_descriptions(schema.RUNS),
        *(
            pl.col(name).alias(name.removeprefix(FACTOR_PREFIX))
            for name in _list_factor_columns(runs)
        ),
    )


def _label_runs(runs: pl.DataFrame, declared_labels: Mapping[str, str]) -> pl.DataFrame:
    factors = [*QUALIFYING_FACTORS, *_list_factor_columns(runs)]
    factors += ["seed"] if runs["has_declared_seed"].any() else []
    labels = build_run_labels(
        runs.drop(LONG_TEXT_COLUMNS).to_dicts(),
        list(map(declared_labels.get, runs["sha256"])),
        factors,
    )
    return runs.with_columns(run=pl.Series(labels, dtype=pl.String))


def _label_rows(frame: pl.DataFrame, runs: pl.DataFrame, key_column: str) -> pl.DataFrame:
    """Select the rows of `runs`, with their labels and in their order."""
    run_index = frame[key_column].replace_strict(
        runs["sha256"], runs.select(pl.row_index())["index"], default=None
    )
    frame = frame.with_columns(run=runs["run"].gather(run_index))
    if not run_index.has_nulls() and run_index.is_sorted():  # The usual case needs no copy.
        return frame
    return (
        frame.with_columns(run_index=run_index)
        .drop_nulls("run_index")
        .sort("run_index", maintain_order=True)
    )


def _find_tool_type_files(
    discovery: Discovery, sources: Mapping[str, Source], runs: pl.DataFrame
) -> Sequence[tuple[Path, set[str] | None]]:
    """Return each file with the domains of its directory, or None if the user named it."""
    domains_by_directory = defaultdict(set)
    for domain in discovery.domains:
        domains_by_directory[domain.directory].add(domain.name)
    for key, name in runs["sha256", "domain"].rows():
        file = sources[key].files[0]
        for directory in file.parents[: 2 if file.name == RESULTS_FILE else 1]:
            domains_by_directory[directory].add(name)
    candidates = [(path / TOOL_TYPES_FILE, names) for path, names in domains_by_directory.items()]
    return [
        *((file, names) for file, names in candidates if file.is_file()),
        *((file, None) for file in discovery.tool_type_files),
    ]
