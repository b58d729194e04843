"""One package for each research question."""

import importlib
import pkgutil
from collections.abc import Iterator
from importlib.util import find_spec
from types import ModuleType


def import_from_each_package(module_name: str) -> Iterator[ModuleType]:
    """Import the module `module_name`, such as `commands`, from each package that has one."""
    for package in pkgutil.iter_modules(__path__, f"{__name__}."):
        if package.ispkg and find_spec(name := f"{package.name}.{module_name}"):
            yield importlib.import_module(name)
