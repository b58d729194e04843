"""The errors and warnings that taulens explains to its user. Any other exception is a bug."""

from taulens.core.urls import strip_url_credentials


class TaulensError(Exception):
    """A failure whose message is complete without a traceback."""

    def __init__(self, message: object = "") -> None:
        # Messages quote the user's paths, and any path may be a URL with a password or token.
        super().__init__(strip_url_credentials(str(message)))


class InputError(TaulensError):
    """A file, option or query cannot be used."""


class UnusedOptionError(InputError):
    """An option of `load` applies to none of the files."""

    keyword: str


class UnusedColumnMapError(UnusedOptionError):
    """Tables were read, and none has the headings that `column_map` names."""

    keyword = "column_map"


class UnusedFactorPatternError(UnusedOptionError):
    """No run's path matches `factor_pattern`."""

    keyword = "factor_pattern"


class TaulensWarning(UserWarning):
    """A note that has no row of a result to be attached to."""


class UnusedSettingWarning(TaulensWarning):
    """A setting applies to no run."""


class NotebookError(TaulensError):
    """A report's notebook failed."""


class UnsupportedError(TaulensError):
    """The runs are sound, but hold nothing that could answer this question."""

    def _render_traceback_(self) -> list[str]:
        """Have IPython show the reason alone."""
        return [str(self)]


class IncomparableRunsError(InputError, UnsupportedError):
    """The runs cannot be pooled or paired as requested. A report shows it as a remark."""
