"""Classify a JSON file that no input format recognizes."""

from taulens.readers.column_map import build_heading_error
from taulens.readers.errors import (
    LlmReviewFileError,
    NotARunError,
    ReplayFileError,
    ReviewFileError,
    SubmissionError,
    TaskListError,
)
from taulens.readers.interface import InputFile
from taulens.readers.llm_review_files import REVIEW_FORMAT
from taulens.readers.replay_files import REPLAY_FORMAT

COMPANION_FILE = "a benchmark's manifest, frame, plan, metadata or diagnostics, not a run."

_COMPANION_KEYS = (
    ("benchmark_version", "cells"),
    ("frame", "selection"),
    ("workers", "provider_limits"),
    ("identity", "verdict"),
    ("submissions", "voice_submissions"),
)


def build_non_run_error(file: InputFile) -> NotARunError:
    """Return the error whose type identifies the content of `file` to discovery."""
    path, record = file.path, file.first_record
    stated_format = bytes(record.fields.get("format", b""))
    if stated_format == f'"{REVIEW_FORMAT}"'.encode():
        return LlmReviewFileError(f"{path}: a model's reviews of runs, not a run.")
    if stated_format == f'"{REPLAY_FORMAT}"'.encode():
        return ReplayFileError(f"{path}: the results of a replay, not a run.")
    if record.has_keys("reviews", "mode"):
        return ReviewFileError(f"{path}: reviews of a run, not a run.")
    if record.has_keys("model_name", "results"):
        return SubmissionError(f"{path}: a leaderboard submission, not a run.")
    is_package_file = bytes(record.fields.get("schema_version", b"")).startswith(b'"benchmark-')
    if is_package_file or any(record.has_keys(*keys) for keys in _COMPANION_KEYS):
        return NotARunError(f"{path}: {COMPANION_FILE}")
    is_task = bool(record.fields.keys() & {"user_scenario", "evaluation_criteria"})
    is_list_element = record.location != str(path)
    has_nested_tasks = b'"user_scenario"' in bytes(record.fields.get("tasks", b""))
    if (is_task and is_list_element) or has_nested_tasks:
        return TaskListError(f"{path}: a list of tasks, not a run.")
    if file.column_map:
        return build_heading_error(path, "its records lack", file.column_map)
    return NotARunError(f"{path}: not a run: it contains no simulations, episodes or rewards.")
