"""Match the rows of label and review files to a study's simulations."""

import polars as pl

from taulens.core.errors import InputError
from taulens.core.formatting import format_count, format_list
from taulens.core.notes import Note


def match_simulations(rows: pl.DataFrame, simulation_keys: pl.DataFrame) -> pl.DataFrame:
    """Keep the `rows` whose `simulation_id` is in `simulation_keys`, and set their `run`.

    A run's label depends on the other runs that are loaded, so the `run` that a row states is
    used only if several runs have its id.

    Raises:
        InputError: Several runs have a row's id, and the row names none of them.
    """
    candidates = (
        rows.rename({"run": "stated_run"})
        .with_row_index()
        .join(simulation_keys, on="simulation_id", maintain_order="left")
    )
    matches = candidates.filter(
        pl.col("index").is_unique() | (pl.col("stated_run") == pl.col("run"))
    )
    ambiguous = candidates.join(matches, on="index", how="anti", maintain_order="left")
    if ambiguous.height:
        file, simulation_id = ambiguous["file", "simulation_id"].row(0)
        raise InputError(
            f"{file}: several runs have a simulation {simulation_id!r}. Load one of them, or give "
            "the run's label in a column `run`."
        )
    return matches.drop("index", "stated_run")


def describe_unmatched_ids(rows: pl.DataFrame, simulation_keys: pl.DataFrame) -> list[Note]:
    """Return a note for each `file` of `rows` with ids that are not in `simulation_keys`."""
    unmatched = (
        rows.join(simulation_keys, on="simulation_id", how="anti", maintain_order="left")
        .group_by("file", maintain_order=True)
        .agg(pl.col("simulation_id").unique(maintain_order=True))
    )
    return [
        Note(
            "unmatched-ids",
            f"In {file}, no conversation with a simulated user matches "
            f"{format_count(len(ids), 'id')}: {format_list(ids)}.",
        )
        for file, ids in unmatched.rows()
    ]
