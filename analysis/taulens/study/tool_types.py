"""Determine which tools change state, from declarations and never from a tool's name."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from taulens.grading.domains import get_builtin_tool_types, get_task_set_name, normalize_name
from taulens.readers.side_files import read_tool_types

BUILT_IN, FROM_CHECKS, FROM_USER = "built-in", "runs' checks", "tool-types.csv"
FROM_REPLAY = "replay"


@dataclass(frozen=True)
class ToolTypes:
    """The rows (domain, tool, whether it writes) of the user's files, checks and replays."""

    declared: tuple[tuple[str | None, str, bool], ...]
    observed: tuple[tuple[str, str, bool], ...]
    replayed: tuple[tuple[str, str, bool], ...]

    @classmethod
    def from_files(
        cls,
        files: Iterable[tuple[Path, set[str] | None]],
        checked: pl.DataFrame,
        replayed: Iterable[tuple[str, str, bool]],
    ) -> Self:
        """Read `files`, of which later ones take precedence.

        Args:
            files: Each file with the domains of its directory, or None if it applies to all.
            checked: The `domain`, `name` and `tool_type` that the runs' action checks state.
            replayed: The rows of the replay files.
        """
        declared: list[tuple[str | None, str, bool]] = []
        for file, local_domains in files:
            table = read_tool_types(file)
            # A file about one domain applies to the tasks in its directory, whatever their domain
            # is called.
            is_alias = (
                len(local_domains or ()) == 1 and table["domain"].str.to_lowercase().n_unique() == 1
            )
            for tool, domain, writes in table.rows():
                implied = (local_domains or [None]) if is_alias or not domain else []
                declared += [(name, tool, writes) for name in (*implied, *filter(None, [domain]))]
        observed = checked.select("domain", "name", pl.col("tool_type") == "write")
        return cls(tuple(declared), tuple(dict.fromkeys(observed.rows())), tuple(replayed))

    def __or__(self, other: Self) -> Self:
        return type(self)(
            self.declared + other.declared,
            self.observed + other.observed,
            self.replayed + other.replayed,
        )

    def group_by_source(self, domain: str) -> dict[str, dict[str, bool]]:
        """Return each source's types, lowest priority first: checks type some writes as generic."""
        name = get_task_set_name(domain)
        observed = {(tool, w) for d, tool, w in self.observed if get_task_set_name(d) == name}
        general_first = sorted(self.declared, key=lambda row: row[0] is not None)
        return {
            FROM_CHECKS: {tool: w for tool, w in sorted(observed) if (tool, not w) not in observed},
            BUILT_IN: get_builtin_tool_types(domain),
            FROM_REPLAY: {tool: w for d, tool, w in self.replayed if get_task_set_name(d) == name},
            FROM_USER: {
                tool: writes
                for declared_domain, tool, writes in general_first
                if declared_domain is None
                or get_task_set_name(normalize_name(declared_domain)) == normalize_name(name)
            },
        }

    def get_types(self, domain: str) -> dict[str, bool]:
        """Return whether each tool writes, by its normalized name."""
        sources = self.group_by_source(domain).values()
        return {normalize_name(tool): writes for types in sources for tool, writes in types.items()}

    def mark(self, calls: pl.DataFrame) -> pl.DataFrame:
        """Add `writes` to a frame with `domain` and `name`: null where no source lists the tool."""
        types_by_domain = {domain: self.get_types(domain) for domain in calls["domain"].unique()}
        names = calls["name"].drop_nulls().unique().to_list()
        table = pl.DataFrame(
            [
                (d, name, types.get(normalize_name(name)))
                for d, types in types_by_domain.items()
                for name in names
            ],
            schema={"domain": pl.String, "name": pl.String, "writes": pl.Boolean},
            orient="row",
        )
        return calls.join(table, on=["domain", "name"], how="left", maintain_order="left")
