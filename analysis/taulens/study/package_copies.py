"""Find the cells of a leaderboard package whose trajectories are in the study too."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from taulens.readers.sources import Source
from taulens.store import schema
from taulens.study.metadata_inference import Frames


def find_package_copies(frames: Frames, sources: Mapping[str, Source]) -> dict[str, str]:
    """Map the key of each such cell to that of the run which holds the same outcomes.

    A package has no simulation ids, and two agents can have equal outcomes. So the run must also
    have the package's condition fingerprint, or be in the package's directory.
    """
    runs = frames[schema.RUNS].select(
        "sha256", "domain", "condition_fingerprint", "is_package_cell", "language"
    )
    if runs["is_package_cell"].n_unique() < 2:
        return {}
    outcome = pl.struct(pl.coalesce("canonical_task_id", "task_id"), "trial", "passed").hash()
    outcomes = (
        frames[schema.SIMULATIONS]
        .filter("kept")
        .join(
            frames[schema.TASKS]["sha256", "task_id", "canonical_task_id"],
            ["sha256", "task_id"],
            "left",
        )
        .group_by("sha256")
        .agg(outcomes=outcome.sort())
    )
    runs = runs.join(outcomes, "sha256", maintain_order="left")
    candidates = runs.filter("is_package_cell").join(
        runs.remove("is_package_cell"), ["domain", "language", "outcomes"], maintain_order="left"
    )
    return {
        row["sha256"]: row["sha256_right"]
        for row in candidates.iter_rows(named=True)
        if _is_same_matrix(row, *(sources[row[key]].files[0] for key in ("sha256", "sha256_right")))
    }


def _is_same_matrix(row: Mapping[str, Any], package_file: Path, run_file: Path) -> bool:
    fingerprint = row["condition_fingerprint_right"]
    if fingerprint is not None:
        return bool(fingerprint == row["condition_fingerprint"])
    return run_file.is_relative_to(package_file.parent)
