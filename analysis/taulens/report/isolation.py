"""Isolate the notebooks that run on one kernel. This module is imported only in kernels."""

import os
import sys
import warnings
from contextlib import ExitStack, chdir
from functools import cache
from typing import Any

import matplotlib.pyplot as plt
import polars as pl
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import publish_display_data

from taulens.core.errors import TaulensWarning, UnusedSettingWarning
from taulens.report import WARNING_MIME_TYPE

_notebook_scope = ExitStack()


def reset_kernel() -> None:
    """Discard the variables, figures and settings of the previous notebook."""
    _notebook_scope.close()
    _load_backend()
    plt.close("all")
    # The traceback of a notebook that stopped early refers to its study.
    for name in ("last_exc", "last_type", "last_value", "last_traceback"):
        vars(sys).pop(name, None)
    InteractiveShell.instance().reset(new_session=False)

    _notebook_scope.enter_context(plt.rc_context())
    _notebook_scope.enter_context(pl.Config())
    _notebook_scope.enter_context(chdir(os.getcwd()))
    _notebook_scope.enter_context(warnings.catch_warnings(action="always", category=TaulensWarning))
    # The process that builds the report issues these when it loads the same study.
    warnings.simplefilter("ignore", UnusedSettingWarning)
    warnings.showwarning = _publish_warning  # type: ignore[assignment]


@cache
def _load_backend() -> None:
    """Load the inline backend, which changes `rcParams`, before those are first saved."""
    plt.figure()


def _publish_warning(message: Warning | str, category: type[Warning], *_: Any) -> None:
    """Send a `TaulensWarning` to the client without its source location, and drop any other."""
    if issubclass(category, TaulensWarning):
        publish_display_data({WARNING_MIME_TYPE: str(message)})
