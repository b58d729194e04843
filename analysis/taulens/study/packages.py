"""Episode packages. Budgets are read at load time, and bundles on demand, as they are large."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from taulens.core.errors import InputError
from taulens.readers.package import Member, hash_bundle_members, read_budget_rows, read_inventory
from taulens.readers.sources import INVENTORY_DIRECTORY
from taulens.study.config import Budget
from taulens.study.deferred import Deferred

BUNDLE_SUFFIX = ".tar.gz"


@dataclass(frozen=True)
class Bundle:
    path: Path
    relative_name: str
    """Its path relative to the package."""
    members: list[Member]
    inventory: list[Member] | None


@dataclass(frozen=True)
class Package:
    path: Path
    budgets: Deferred[list[Budget]] = field(compare=False)

    def list_inventories(self) -> dict[str, Path]:
        """Return each inventory's path, by the file name of the bundle that it describes."""
        return {
            path.stem.removesuffix(BUNDLE_SUFFIX) + BUNDLE_SUFFIX: path
            for path in sorted((self.path / INVENTORY_DIRECTORY).glob("*.json"))
        }

    def read_bundles(self) -> list[Bundle]:
        inventories = self.list_inventories()
        return [
            Bundle(
                path,
                path.relative_to(self.path).as_posix(),
                list(hash_bundle_members(path)),
                read_inventory(inventories[path.name]) if path.name in inventories else None,
            )
            for path in sorted(self.path.rglob(f"*{BUNDLE_SUFFIX}"))
        ]


def read_package(path: Path) -> Package:
    return Package(path, Deferred.capture(_read_budgets, path))


def _read_budgets(package: Path) -> list[Budget]:
    budgets = []
    for path, row in read_budget_rows(package):
        fields = {key: row.get(key) for key in ("domain", "max_llm_calls", "timeout_sec")}
        fields["tasks"] = [] if row.get("task_id") is None else [row["task_id"]]
        try:
            budgets.append(msgspec.convert(fields, Budget, strict=False))
        except msgspec.ValidationError as error:
            raise InputError(f"{path}: in an execution_budget, {error}.") from None
    return budgets
