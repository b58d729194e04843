"""Read a leaderboard's `submission.json` files and the `manifest.json` that lists them."""

from decimal import Decimal
from pathlib import Path

from msgspec import Struct, structs

from taulens.readers.python_json import decode_json
from taulens.readers.tables import read_bytes


class DomainResult(Struct):
    """Decimals keep the printed precision, which a claim is checked at."""

    pass_1: Decimal | None = None
    pass_2: Decimal | None = None
    pass_3: Decimal | None = None
    pass_4: Decimal | None = None
    cost: Decimal | None = None


class Verification(Struct):
    omitted_questions: bool | None = None
    details: str | None = None


class Methodology(Struct):
    tau2_bench_version: str | None = None
    user_simulator: str | None = None
    notes: str | None = None
    verification: Verification | None = None


class SubmissionFile(Struct):
    model_name: str
    results: dict[str, DomainResult | None]
    submission_date: str | None = None
    submission_type: str | None = None
    modality: str | None = None
    trajectory_files: dict[str, str | None] | None = None
    methodology: Methodology | None = None


class _Listing(Struct):
    submissions: list[str] = []
    voice_submissions: list[str] = []
    legacy_submissions: list[str] = []
    voice_v2_submissions: list[str] = []
    voice_v2_domain_submissions: list[str] = []


def read_submission_file(path: Path) -> SubmissionFile:
    return decode_json(read_bytes(path), SubmissionFile, path)


def read_listed_entries(leaderboard_directory: Path) -> list[str]:
    """Return the entries that the directory's `manifest.json` lists, if it has one."""
    path = leaderboard_directory / "manifest.json"
    listing = decode_json(read_bytes(path), _Listing, path) if path.is_file() else _Listing()
    return [name for names in structs.astuple(listing) for name in names]
