"""Record every input file of a study, by its hash and its path from their common directory."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from taulens.core.errors import InputError
from taulens.core.formatting import escape_control_characters
from taulens.core.hashing import compute_content_hash
from taulens.readers.domain_directory import DomainDirectory
from taulens.readers.non_runs import COMPANION_FILE
from taulens.readers.sources import Skipped, Source
from taulens.store.cache import get_content_hash
from taulens.study.discovery import Discovery

_DOMAIN_FILE_SUFFIXES = (".json", ".toml", ".md", ".csv")


@dataclass(frozen=True, eq=False)
class Provenance:
    """What a study was loaded from."""

    root: Path
    """The common directory of the inputs."""
    inputs: dict[str, str]
    """The hash of each input, duplicates included, by its path relative to `root`."""
    files: dict[Source, str]
    """The cache key of each run file that was read."""
    skipped: pl.DataFrame
    """The files that were found and not used, with the reason."""
    config_file: Path | None
    scanned_directories: tuple[Path, ...]

    def list_notable_skipped_files(self) -> pl.DataFrame:
        """Return `skipped` without the files that tau2 always writes beside a benchmark's runs."""
        return self.skipped.remove(reason=COMPANION_FILE, unreadable=False)

    def __or__(self, other: Self) -> Self:
        root = find_common_directory([self.root, other.root])
        hashes = {p.root / name: sha256 for p in (self, other) for name, sha256 in p.inputs.items()}
        return replace(
            self,
            root=root,
            inputs=_index_by_relative_name(hashes, root),
            files=self.files | other.files,
            scanned_directories=self.scanned_directories + other.scanned_directories,
            skipped=pl.concat([self.skipped, other.skipped]).unique(maintain_order=True),
        )

    def get_relative_name(self, path: Path) -> str:
        """Return `path` relative to `root`, which is the same on any machine."""
        name = Path(os.path.relpath(path, self.root)).as_posix()
        return escape_control_characters(self.root.name if name == "." else name)


def hash_inputs(
    discovery: Discovery,
    run_files: Mapping[Source, str],
    references: Sequence[DomainDirectory],
    tool_type_files: Iterable[Path],
) -> tuple[Path, dict[str, str]]:
    """Return the common directory of all inputs, and the hash of each by its relative path."""
    named_files = [
        *discovery.label_files,
        *discovery.feature_files,
        *discovery.notebooks,
        *discovery.replay_files,
        *discovery.rule_files,
        *discovery.llm_review_files,
        *discovery.detector_files,
    ]
    if missing := [file for file in named_files if not file.is_file()]:
        raise InputError(f"{missing[0]}: no such file.")
    domain_files = (
        file for domain in (*discovery.domains, *references) for file in domain.list_files()
    )
    auxiliary_files = [
        *([discovery.config_file] if discovery.config_file else []),
        *named_files,
        *discovery.submissions,
        *discovery.review_files,
        *tool_type_files,
        *(file for file in domain_files if file.suffix in _DOMAIN_FILE_SUFFIXES),
        *(file for package in discovery.packages for file in package.rglob("*") if file.is_file()),
    ]
    try:
        hashes = {file.absolute(): compute_content_hash([file]) for file in auxiliary_files}
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror}).") from None
    hashes |= {source.files[0]: get_content_hash(key) for source, key in run_files.items()}
    root = find_common_directory(
        [
            *(file.parent for file in hashes),
            *discovery.search_directories,
            *(reference.path for reference in references if reference.path.is_dir()),
        ]
    )
    return root, _index_by_relative_name(hashes, root)


def _index_by_relative_name(hashes: Mapping[Path, str], root: Path) -> dict[str, str]:
    return dict(sorted(zip(list_relative_names(hashes, root), hashes.values(), strict=True)))


def build_skipped_table(skipped: Iterable[Skipped]) -> pl.DataFrame:
    escape = escape_control_characters
    return pl.DataFrame(
        [(escape(str(s.path)), escape(s.reason), s.unreadable) for s in dict.fromkeys(skipped)],
        schema={"path": pl.String, "reason": pl.String, "unreadable": pl.Boolean},
        orient="row",
    )


def find_common_directory(directories: Iterable[Path]) -> Path:
    return Path(os.path.commonpath([os.path.abspath(path) for path in directories] or ["."]))


def list_relative_names(files: Iterable[Path], root: Path) -> list[str]:
    """Return the paths relative to `root` with forward slashes, the same on any machine."""
    return [os.path.relpath(file, root).replace(os.sep, "/") for file in files]
