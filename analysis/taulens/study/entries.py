"""Apply what the `[[runs]]` entries of a study declare: merges and labels."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import polars as pl

from taulens.core.errors import InputError
from taulens.core.notes import Note
from taulens.store import schema
from taulens.store.cache import get_file_key
from taulens.study.config import MatchedEntry
from taulens.study.discovery import Discovery
from taulens.study.merging import merge_runs, order_by_coverage
from taulens.study.metadata_inference import Frames
from taulens.study.reruns import find_reruns


def match_entries(discovery: Discovery, run_keys: Iterable[str]) -> list[MatchedEntry]:
    """Pair each entry with those of `run_keys` that are in its files."""
    keys_by_file = defaultdict(list)
    for key in run_keys:
        keys_by_file[get_file_key(key)].append(key)
    matches = []
    for entry, sources in discovery.entries:
        file_keys = dict.fromkeys(discovery.hashes[s] for s in sources if s in discovery.hashes)
        matches.append((entry, [key for file_key in file_keys for key in keys_by_file[file_key]]))
    return matches


def apply_entries(
    frames: Frames,
    entries: Sequence[MatchedEntry],
    names: Mapping[str, str],
    config_file: Path | None,
) -> tuple[Frames, dict[str, str], list[Note]]:
    """Merge the runs that entries declare as one, and add `outcome_selection` to `runs`.

    Args:
        frames: The score tables of the stored runs.
        entries: Each entry with the keys of its runs. Those not in `frames` are ignored.
        names: The file name of each run key.
        config_file: The `study.toml`, for error messages.

    Returns:
        The new tables, the declared label of each run key, and notes by run key.
    """
    labels, notes, selections = {}, [], {}
    run_keys = set(frames[schema.RUNS]["sha256"])
    reruns = list(find_reruns(frames[schema.RUNS], frames[schema.SIMULATIONS]))
    for entry, matched_keys in entries:
        keys = [key for key in matched_keys if key in run_keys]
        if entry.merge and len(keys) > 1:
            keys = order_by_coverage(frames, keys) if entry.merge == "fill" else keys
            frames, merge_note = merge_runs(frames, keys, entry.merge, names)
            notes.append(merge_note)
            counted = set(frames[schema.SIMULATIONS].filter("kept")["sha256"].unique())
            for key, earlier, test in [r for r in reruns if {r[0], r[1]} <= set(keys)]:
                reruns.remove((key, earlier, test))
                if entry.merge != "fill" and key in counted:
                    selections[keys[0]] = "merged"
                    message = (
                        "Inflated by a rerun of tasks selected by outcome: "
                        f"{test.describe(names[key], names[earlier])}. "
                        'Set merge = "fill" to replace only crashed and missing trials.'
                    )
                    notes.append(Note("inflated-by-rerun", message, keys[0]))
        elif entry.label and len(keys) > 1:
            raise InputError(
                f"{config_file}: label={entry.label!r} requires one run, but path={entry.path!r} "
                f"matches {len(keys)}. To combine them, set merge."
            )
        if entry.label and keys:
            labels[keys[0]] = entry.label
    for key, earlier, test in reruns:
        if key not in selections:
            selections[key] = "rerun"
            evidence = test.describe("this run", names[earlier])
            message = f"Its tasks appear to be selected by outcome: {evidence}."
            notes.append(Note("selected-by-outcome", message, key))
    selection = pl.col("sha256").replace_strict(selections, default=None, return_dtype=pl.String)
    runs = frames[schema.RUNS].with_columns(outcome_selection=selection)
    return frames | {schema.RUNS: runs}, labels, notes
