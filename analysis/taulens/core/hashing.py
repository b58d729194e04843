"""SHA-256 hashes of files."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

_MAX_TEXT_BYTES = 2**30


def compute_content_hash(files: Sequence[Path]) -> str:
    """Hash one file as `sha256sum` does, and several by their hashes and names."""
    digests = []
    for file in files:
        with file.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return _combine_hashes(files, digests)


def matches_hash_ignoring_newlines(files: Sequence[Path], expected: str) -> bool:
    """Return whether `files` have the hash `expected` with LF or CRLF, which git converts."""
    if sum(file.stat().st_size for file in files) > _MAX_TEXT_BYTES:
        return False

    def compute_hash(file: Path, newline: bytes) -> str:
        data = file.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", newline)
        return hashlib.sha256(data).hexdigest()

    return any(
        _combine_hashes(files, [compute_hash(file, newline) for file in files]) == expected
        for newline in (b"\n", b"\r\n")
    )


def _combine_hashes(files: Sequence[Path], digests: Sequence[str]) -> str:
    if len(files) == 1:
        return digests[0]
    listing = "".join(f"{d}  {file.name}\n" for d, file in zip(digests, files, strict=True))
    return hashlib.sha256(os.fsencode(listing)).hexdigest()
