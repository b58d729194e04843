"""A fork of the installed tau2 that adds a synthetic domain, whose tools also misbehave."""

import sysconfig

__path__.append(f"{sysconfig.get_path('purelib')}/tau2")

from . import library  # noqa: E402, F401
