"""All stored runs in three frames, and the conversion of selected rows to outcomes.

An audit examines files, so copies and shards are included and nothing is merged.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from taulens.analyses.audit.outcomes import Examined, Finding, NotChecked, Severity
from taulens.core.queries import read_query
from taulens.grading.outcomes import TRUNCATION_MARKER
from taulens.study.replays import IS_REPLAYED
from taulens.study.stored_runs import load_stored_runs
from taulens.study.study import Study
from taulens.study.tables import RECORD_KEY

SIMULATION_KEY = ("sha256", "simulation_id")
"""Unlike `RECORD_KEY`, this repeats if a file holds a simulation twice."""

_SIMULATION_IDS = pl.col("simulation_id").unique(maintain_order=True)


@dataclass(frozen=True)
class RunFiles:
    """The frames are keyed by `sha256`. Each method yields one outcome per run in its `rows`."""

    paths: dict[str, Path]
    headers: pl.DataFrame
    tasks: pl.DataFrame
    simulations: pl.DataFrame
    """Includes the hashes `conversation` and `provenance`, and `trimmed` and `is_replayed`."""

    def join_headers(self, rows: pl.DataFrame, *columns: str | pl.Expr) -> pl.DataFrame:
        """Add `columns` of each row's run."""
        headers = self.headers.select("sha256", *columns)
        return rows.join(headers, on="sha256", maintain_order="left")

    def mark_examined(self, rows: pl.DataFrame, message: str = "") -> Iterator[Examined]:
        """Mark the runs as examined. A `message` describes the rows, which are then counted."""
        for key, row_count in _count_rows(rows):
            yield Examined(self.paths[key], message, row_count if message else 1, key)

    def mark_not_checked(self, rows: pl.DataFrame, reason: str) -> Iterator[NotChecked]:
        for key, row_count in _count_rows(rows):
            yield NotChecked(self.paths[key], reason, row_count, key)

    def mark_coverage(self, rows: pl.DataFrame, reason: str) -> Iterator[Examined | NotChecked]:
        """Mark the runs in `rows` as examined, and all others as not checked for `reason`."""
        yield from self.mark_examined(rows)
        yield from self.mark_not_checked(self.headers.join(rows, on="sha256", how="anti"), reason)

    def report(
        self,
        rows: pl.DataFrame,
        message: str | Callable[[Mapping[str, Any]], str],
        *,
        by: Sequence[str] = (),
        severity: Severity | None = None,
        meaning: str | None = None,
        simulation_ids: pl.Expr = _SIMULATION_IDS,
        **aggregates: pl.Expr,
    ) -> Iterator[Finding]:
        """Yield a finding for each run that has any of `rows`.

        Args:
            rows: The affected simulations.
            message: A `str.format` template or a function, given `count` and the aggregates.
            by: Further columns whose values each get a separate finding.
            severity: Overrides the check's severity.
            meaning: Overrides the check's description.
            simulation_ids: Aggregates the ids to show.
            aggregates: Further values for `message`. `evidence` gives the finding's lines.
        """
        if rows.is_empty():
            return
        format_message = message.format_map if isinstance(message, str) else message
        groups = rows.group_by("sha256", *by, maintain_order=True).agg(
            count=pl.len(), simulation_ids=simulation_ids, **aggregates
        )
        for group in groups.iter_rows(named=True):
            yield Finding(
                self.paths[group["sha256"]],
                format_message(group),
                group["count"],
                group["sha256"],
                evidence=group.get("evidence", ()),
                simulation_ids=group["simulation_ids"],
                severity=severity,
                meaning=meaning,
            )


def _count_rows(rows: pl.DataFrame) -> list[tuple[str, int]]:
    return rows.group_by("sha256", maintain_order=True).len().rows()


def load_run_files(study: Study) -> RunFiles:
    """Load the stored runs of `study`, which must have at least one."""
    query = read_query(__name__, "conversation_hashes")
    hashes = pl.concat(
        batch.sql(query, {"trimmed": TRUNCATION_MARKER}) for batch in study.iter_batches()
    )
    stored = load_stored_runs(study)
    simulations = stored.simulations.join(
        hashes.unique(RECORD_KEY), on=RECORD_KEY, how="left", maintain_order="left"
    )
    replayed = study.annotations.replays.simulations.select(*RECORD_KEY, is_replayed=IS_REPLAYED)
    simulations = simulations.join(replayed, RECORD_KEY, "left", maintain_order="left")
    simulations = simulations.with_columns(pl.col("is_replayed").fill_null(False))
    return RunFiles(stored.paths, stored.headers, stored.tasks, simulations)
