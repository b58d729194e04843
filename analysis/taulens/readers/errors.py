"""Errors for valid files that contain no run. Discovery skips such a file, or uses it otherwise."""

from taulens.core.errors import InputError


class NotARunError(InputError):
    """The file is valid, but contains no run."""


class TaskListError(NotARunError):
    """The file contains a domain's tasks."""


class ReviewFileError(NotARunError):
    """The file contains reviews of another file's simulations."""


class ReplayFileError(NotARunError):
    """The file contains the results of `taulens replay`."""


class LlmReviewFileError(NotARunError):
    """The file contains the results of `taulens review`."""


class SubmissionError(NotARunError):
    """The file contains a leaderboard submission."""


class LabelFileError(NotARunError):
    """The file contains labels of the simulated user's errors."""
