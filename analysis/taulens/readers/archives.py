"""Expand a zip or tar archive into the documents that may be runs."""

import tempfile
import zlib
from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
lazy import tarfile
lazy import zipfile

from taulens.core.errors import InputError
from taulens.readers.decompression import (
    check_decompressed_size,
    decompress_data,
    is_zip,
    open_buffer,
)
from taulens.readers.sources import RUN_FILE_NAME, Source, find_sources

_WORKBOOK_MEMBER = "xl/workbook.xml"
_SIDE_FILE_NAMES = ("study.toml", "submission.json", "tasks.json", "tool-types.csv")


@dataclass(frozen=True)
class Document:
    """The decompressed content of one file, and of its simulation or metadata files."""

    path: Path
    data: bytes
    related_files: Iterable[tuple[Path, bytes]]
    member: str | None = None
    """Its path inside an archive."""
    ignored_members: tuple[str, ...] = ()
    """Files of that archive that would affect the study if they were in a directory."""


def iter_documents(
    path: Path, data: bytes, related_files: Iterable[tuple[Path, bytes]]
) -> Generator[Document]:
    """Yield the file itself or, for an archive, each member that may be a run.

    Members are extracted to a temporary directory, so that no unredacted copy is kept. Read each
    document's `related_files` before advancing.
    """
    document = _decompress_document(path, data, related_files)
    is_tar = document.data[257:262] == b"ustar"
    if not is_tar and (not is_zip(document.data) or ".eval" in path.suffixes):
        yield document
        return
    with tempfile.TemporaryDirectory(prefix="taulens-") as directory:
        try:
            names = (_extract_tar if is_tar else _extract_zip)(document, directory, len(data))
        except (
            zipfile.BadZipFile,
            tarfile.TarError,
            zlib.error,
            EOFError,
            RuntimeError,  # An encrypted member, or an unsupported compression method.
        ) as error:
            raise InputError(f"{path}: the archive cannot be extracted ({error}).") from None
        if _WORKBOOK_MEMBER in names:
            yield document
            return
        ignored_members = tuple(name for name in names if Path(name).name in _SIDE_FILE_NAMES)
        for source in find_sources(directory):
            if isinstance(source, Source):
                member = source.path.relative_to(directory).as_posix()
                files = Source(path / member, source.files, is_explicit=False).iter_contents()
                extracted = _decompress_document(*next(files), files)
                yield replace(extracted, member=member, ignored_members=ignored_members)


def _decompress_document(
    path: Path, data: bytes, related_files: Iterable[tuple[Path, bytes]]
) -> Document:
    return Document(
        path,
        decompress_data(data, path),
        ((name, decompress_data(content, name)) for name, content in related_files),
    )


def _extract_zip(document: Document, directory: str, compressed_size: int) -> list[str]:
    with zipfile.ZipFile(open_buffer(document.data)) as archive:
        # zipfile reads no more than a member's declared size.
        size = sum(member.file_size for member in archive.infolist())
        check_decompressed_size(size, compressed_size, document.path)
        names = archive.namelist()
        archive.extractall(directory, [name for name in names if RUN_FILE_NAME.search(name)])
        return names


def _extract_tar(document: Document, directory: str, compressed_size: int) -> list[str]:
    with tarfile.open(fileobj=open_buffer(document.data), mode="r:") as archive:
        members = [
            member for member in archive if member.isfile() and RUN_FILE_NAME.search(member.name)
        ]
        size = sum(member.size for member in members)
        check_decompressed_size(size, compressed_size, document.path)
        archive.extractall(directory, members, filter="data")
        return archive.getnames()
