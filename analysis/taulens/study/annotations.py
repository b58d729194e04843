"""The label, review, replay, feature and detector files of a study."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl

from taulens.core.struct_frames import build_frame
from taulens.store.schema import ReviewRow
from taulens.study.discovery import Discovery
from taulens.study.llm_reviews import LlmReviews, read_llm_reviews
from taulens.study.replays import Replays
lazy from taulens.readers.labels import DRAW_PATTERN, Label, parse_label_file
lazy from taulens.readers.reviews import parse_review_file
lazy from taulens.readers.side_files import FeatureTable, parse_feature_table
lazy from taulens.readers.tables import read_bytes
lazy from taulens.store.conversation_rows import build_review_row

_REVIEW_KEY_SCHEMA = dict.fromkeys(("file", "simulation_id", "run"), pl.String)


class FileSnapshot(NamedTuple):
    path: Path
    content: bytes


@dataclass(frozen=True, eq=False, repr=False)
class Annotations:
    """The files' contents at load time, so that a later edit does not change the study.

    They are parsed on first use, so that an invalid label fails only the analyses that need it.
    """

    review_files: tuple[FileSnapshot, ...]
    label_files: tuple[FileSnapshot, ...]
    feature_files: tuple[FileSnapshot, ...]
    shared_keys: pl.DataFrame
    """The `run` and `simulation_id` of each simulation whose id another loaded run has too."""
    replays: Replays
    llm_reviews: LlmReviews
    detector_files: tuple[FileSnapshot, ...]

    def __or__(self, other: Self) -> Self:
        return type(self)(
            tuple(dict.fromkeys(self.review_files + other.review_files)),
            tuple(dict.fromkeys(self.label_files + other.label_files)),
            tuple(dict.fromkeys(self.feature_files + other.feature_files)),
            pl.concat([self.shared_keys, other.shared_keys]).unique(),
            self.replays | other.replays,
            self.llm_reviews | other.llm_reviews,
            tuple(dict.fromkeys(self.detector_files + other.detector_files)),
        )

    @cached_property
    def labels(self) -> pl.DataFrame:
        """One row per `Label`. `draw` is a struct of the groups of `DRAW_PATTERN`."""
        labels = [
            label for path, content in self.label_files for label in parse_label_file(content, path)
        ]
        return build_frame(Label, labels).with_columns(
            pl.col("draw").str.extract_groups(DRAW_PATTERN)
        )

    @cached_property
    def feature_tables(self) -> list[FeatureTable]:
        return [parse_feature_table(content, path) for path, content in self.feature_files]

    @cached_property
    def reviews(self) -> pl.DataFrame:
        """One row per review: its `file`, `simulation_id`, a null `run` and its `ReviewRow`."""
        keys, rows = [], []
        for path, content in self.review_files:
            review_file = parse_review_file(content, path)
            for entry in review_file.reviews:
                if entry.review:
                    keys.append((path.name, str(entry.simulation_id), None))
                    rows.append(build_review_row(0, review_file.mode, entry.review))
        key_frame = pl.DataFrame(keys, _REVIEW_KEY_SCHEMA, orient="row")
        return key_frame.hstack(build_frame(ReviewRow, rows))


def read_annotations(
    discovery: Discovery, simulations: pl.DataFrame, replays: Replays, run_keys: Set[str]
) -> Annotations:
    keys = simulations.select("run", "simulation_id")
    return Annotations(
        _read_files(discovery.review_files),
        _read_files(discovery.label_files),
        _read_files(discovery.feature_files),
        keys.filter(pl.col("simulation_id").is_duplicated())
        if discovery.label_files
        else keys.clear(),
        replays,
        read_llm_reviews(discovery.llm_review_files, run_keys),
        _read_files(discovery.detector_files),
    )


def _read_files(paths: Iterable[Path]) -> tuple[FileSnapshot, ...]:
    distinct_paths = dict.fromkeys(path.absolute() for path in paths)
    return tuple(FileSnapshot(path, read_bytes(path)) for path in distinct_paths)
