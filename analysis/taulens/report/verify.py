"""Compare a report, its inputs and optionally a rebuild of it with its manifest."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import polars as pl

from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath, is_byproduct, list_files, read_recorded_hashes
from taulens.core.hashing import compute_content_hash, matches_hash_ignoring_newlines
from taulens.core.validation import validate_arguments
from taulens.readers.sources import list_source_files
from taulens.report.manifest import MANIFEST_FILE, Manifest, get_library_versions, read_manifest
from taulens.report.notebooks import SECTIONS, get_notebook_path
from taulens.report.results import VERIFY_RESULT
lazy from taulens.report.build import build_report


class _Comparison(NamedTuple):
    kind: str
    name: str
    status: str
    expected: str | None
    actual: str | None


@validate_arguments
def verify(report: StrPath, *, inputs: StrPath | None = None, rerun: bool = False) -> pl.DataFrame:
    """Compare the hashes of a report's inputs and outputs with those in its manifest.

    Args:
        report: The directory `reports/NAME`, or a file in it.
        inputs: The inputs' common directory. By default, where this machine last read them.
        rerun: Whether to also rebuild the report and compare the outputs. It is not rebuilt if
            an input has changed.

    Returns:
        One row per input, output, built-in notebook and library, with the differences first. A
        file that differs only in its line endings is `same`, with another hash in `found`.
    """
    directory = Path(report).expanduser()
    directory = directory.parent if directory.is_file() else directory
    manifest = read_manifest(directory)
    root = Path(inputs).expanduser() if inputs else manifest.get_cached_input_root()
    if root is None or not root.exists():
        raise InputError(
            f"{root or directory}: the report's inputs were not found. Pass --inputs with the "
            f"directory that contains {next(iter(manifest.inputs), 'them')}."
        )
    root = root.absolute() if root.is_dir() else root.absolute().parent
    input_files = {name: _list_input_files(root / name) for name in manifest.inputs}
    rows = list(_compare_files("input", manifest.inputs, input_files))
    has_same_inputs = all(row.status == "same" for row in rows)
    rows += _compare_outputs(directory, manifest)
    rows += _compare_environment(manifest)
    if has_same_inputs:
        if rerun:
            rebuilt = _rebuild_report(manifest, root)
            added_inputs = {n: h for n, h in rebuilt.inputs.items() if n not in manifest.inputs}
            rows += _compare_values("input", {}, added_inputs)
            rows += _compare_values("rerun", manifest.outputs, rebuilt.outputs)
        manifest.set_cached_input_root(root)
    return (
        pl.DataFrame(rows, VERIFY_RESULT.dtypes, orient="row")
        .sort(pl.col("status") == "same", maintain_order=True)
        .pipe(VERIFY_RESULT.finalize)
    )


def _compare_outputs(directory: Path, manifest: Manifest) -> Iterator[_Comparison]:
    yield from _compare_files("output", manifest.outputs, _list_output_files(directory, manifest))
    # A manifest cannot contain its own hash, but the directory's `.taulens` record does.
    if digest := read_recorded_hashes(directory).get(MANIFEST_FILE):
        files = {MANIFEST_FILE: [directory / MANIFEST_FILE]}
        yield from _compare_files("output", {MANIFEST_FILE: digest}, files)


def _compare_environment(manifest: Manifest) -> Iterator[_Comparison]:
    hashes = {name: digest for name, digest in manifest.notebooks.items() if name in SECTIONS}
    files = {name: [get_notebook_path(name)] for name in hashes}
    yield from _compare_files("notebook", hashes, files)
    versions = {name: get_library_versions().get(name) for name in manifest.versions}
    yield from _compare_values("version", manifest.versions, versions)


def _compare_files(
    kind: str, expected: Mapping[str, str], files: Mapping[str, Sequence[Path]]
) -> Iterator[_Comparison]:
    with ThreadPoolExecutor() as executor:
        hashes = executor.map(
            lambda paths: compute_content_hash(paths) if paths else None, files.values()
        )
    for row in _compare_values(kind, expected, dict(zip(files, hashes, strict=True))):
        is_equivalent = row.status == "changed" and matches_hash_ignoring_newlines(
            files[row.name], expected[row.name]
        )
        yield row._replace(status="same") if is_equivalent else row


def _compare_values(
    kind: str, expected: Mapping[str, str], actual: Mapping[str, str | None]
) -> Iterator[_Comparison]:
    for name in {**expected, **actual}:
        expected_value, actual_value = expected.get(name), actual.get(name)
        if expected_value == actual_value:
            status = "same"
        elif not actual_value:
            status = "missing"
        else:
            status = "changed" if expected_value else "added"
        yield _Comparison(kind, name, status, expected_value, actual_value)


def _list_input_files(path: Path) -> Sequence[Path]:
    return list_source_files(path) if path.is_file() else ()


def _list_output_files(report_directory: Path, manifest: Manifest) -> dict[str, list[Path]]:
    name = manifest.parameters.name
    directories = {
        "reports": report_directory,
        "figures": Path(os.path.abspath(report_directory)).parents[1] / "figures" / name,
    }
    files = {
        f"{parent}/{name}/{file}": [directory / file]
        for parent, directory in directories.items()
        for file in list_files(directory)
        if (parent, file) != ("reports", MANIFEST_FILE)
    }
    return {
        key: paths
        for key, paths in files.items()
        if key in manifest.outputs or not is_byproduct(key)
    }


def _rebuild_report(manifest: Manifest, root: Path) -> Manifest:
    report, options = manifest.parameters, dict(manifest.parameters.loading)
    for key in options.keys() & {"tool_types", "rules"}:
        options[key] = root / options[key]
    for key in options.keys() & {"labels", "features", "detectors", "reference"}:
        options[key] = [root / name if (root / name).exists() else name for name in options[key]]
    with tempfile.TemporaryDirectory(prefix="taulens-") as workspace:
        page = build_report(
            *(root / path for path in report.paths),
            out=workspace,
            name=report.name,
            infra_errors=report.infra_errors,
            venue=report.venue,
            sections=report.sections,
            parameters=report.custom_parameters,
            **options,
        )
        return read_manifest(page.parent)
