"""Download the runs of the τ²-bench paper, and verify them against their git blob ids."""

import hashlib
from functools import partial
from pathlib import Path

lazy from tqdm import tqdm

from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath
from taulens.grading import paper
from taulens.readers.decompression import read_decompressed
from taulens.readers.remote import download_file, is_http_url

BASE_URL = "https://raw.githubusercontent.com/sierra-research/tau2-bench"


def fetch_paper(folder: StrPath = "runs/paper", *, base_url: str = BASE_URL) -> Path:
    """Download the runs of the τ²-bench paper.

    Each file is verified against its git blob id. Existing files are verified and never
    overwritten, so calling this again resumes an interrupted download.

    Args:
        folder: The output directory. It is created if necessary.
        base_url: The HTTP or HTTPS URL of the tau2-bench repository's raw files, or of a mirror.

    Returns:
        The output directory.
    """
    if not is_http_url(base_url):
        raise InputError(f"`base_url` must start with https:// or http://; got {base_url!r}.")
    progress = tqdm(paper.FILES.items(), "Fetching", leave=False, unit="run", disable=None)
    for name, blob_id in progress:
        target = Path(folder, name)
        if target.exists():
            if compute_blob_id(target) != blob_id:
                raise InputError(
                    f"{target} exists and differs from the paper's file, so it is not "
                    "overwritten. Move it."
                )
            continue
        url = f"{base_url.rstrip('/')}/{paper.RESULTS_DIRECTORY}/{name}"
        try:
            download_file(url, target, partial(_verify_download, expected_blob_id=blob_id))
        except InputError as error:
            raise InputError(f"{error} Run this again to resume from {name}.") from None
    return Path(folder)


def _verify_download(file: Path, expected_blob_id: str) -> None:
    if (blob_id := compute_blob_id(file)) != expected_blob_id:
        raise InputError(
            f"The download is not the paper's file: its blob id is {blob_id}; expected "
            f"{expected_blob_id}."
        )


def compute_blob_id(file: Path) -> str:
    """Return the git blob id of the decompressed content of `file`."""
    data = read_decompressed(file)
    digest = hashlib.sha1(f"blob {len(data)}\0".encode())
    digest.update(data)
    return digest.hexdigest()
