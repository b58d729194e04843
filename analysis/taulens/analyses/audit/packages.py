"""Check simulations against their budgets, and a package's bundles against its inventories."""

import posixpath
from collections.abc import Iterator

import polars as pl

from taulens.analyses.audit.checks import Scope, register_check
from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Examined, Finding, NotChecked, Outcome
from taulens.analyses.audit.resource_usage import HAS_BUDGET, attach_resource_usage, is_over_budget
from taulens.core.formatting import format_count
from taulens.study.packages import Bundle, Package

_BUNDLE_ROLES = ("agent", "support", "reviewer")


@register_check("over-budget", "error", Scope.RUN, "Under this budget these conversations fail.")
def check_budgets(inputs: AuditInputs) -> Iterator[Outcome]:
    study = inputs.study
    if not (study.options.config.budgets or study.artifacts.packages):
        return
    is_over = is_over_budget("calls") | is_over_budget("seconds")
    counts = (
        attach_resource_usage(study.simulations.remove("infra_error"), study)
        .filter(HAS_BUDGET)
        .group_by("run")
        .agg(
            n_budgeted=pl.len(),
            n_unknown=is_over.null_count(),
            n_over_calls=is_over_budget("calls").sum(),
            n_over_seconds=is_over_budget("seconds").sum(),
            n_passed=pl.col("passed").filter(is_over).sum(),
            simulation_ids=pl.col("simulation_id").filter(is_over),
        )
    )
    runs = study.runs["run", "sha256"].join(counts, on="run", how="left", maintain_order="left")
    for run in runs.iter_rows(named=True):
        path = inputs.runs.paths[run["sha256"]]
        if not run["n_budgeted"]:
            yield NotChecked(path, "No budget applies to its tasks.")
            continue
        if run["n_unknown"]:
            yield NotChecked(
                path, "Simulations that do not record what they spent.", run["n_unknown"]
            )
        if run["n_budgeted"] > run["n_unknown"]:
            yield Examined(path)
        if simulation_ids := run["simulation_ids"]:
            yield Finding(
                path,
                f"{len(simulation_ids):,} of {format_count(run['n_budgeted'], 'simulation')} go "
                f"over: {run['n_over_calls']:,} in model calls and {run['n_over_seconds']:,} in "
                f"time. Of those, {run['n_passed']:,} are stored as passes.",
                len(simulation_ids),
                simulation_ids=simulation_ids,
                severity=None if run["n_passed"] else "warning",
            )


@register_check(
    "inventory-mismatch",
    "error",
    Scope.PACKAGE,
    "The bundle is not the one that its inventory describes.",
)
def check_inventories(inputs: AuditInputs) -> Iterator[Outcome]:
    for package, bundles in inputs.compute_once(_read_bundles):
        bundle_names = {bundle.path.name for bundle in bundles}
        for name, path in package.list_inventories().items():
            if name not in bundle_names:
                yield Finding(path, f"The package has no {name}.")
        for bundle in bundles:
            if bundle.inventory is None:
                yield NotChecked(bundle.path, "It has no inventory.")
                continue
            yield Examined(bundle.path)
            if lines := list(_compare_with_inventory(bundle)):
                message = f"It departs from its inventory in {format_count(len(lines), 'member')}."
                yield Finding(bundle.path, message, len(lines), evidence=lines)


def _compare_with_inventory(bundle: Bundle) -> Iterator[str]:
    unmatched = {posixpath.normpath(member.path): member for member in bundle.inventory or ()}
    for actual in bundle.members:
        name = posixpath.normpath(actual.path)
        expected = unmatched.pop(name, None)
        if name.startswith(("/", "../")) or actual.sha256 is None:
            yield f"{name}: a link, or a path that leaves the bundle"
        elif expected is None:
            yield f"{name}: not in the inventory, or in the bundle twice"
        elif fields := [
            field
            for field in ("sha256", "size", "executable")
            if (value := getattr(expected, field)) is not None
            and str(value).lower() != str(getattr(actual, field)).lower()
        ]:
            yield f"{name}: another {' and '.join(fields)}"
    yield from (f"{name}: not in the bundle" for name in unmatched)


@register_check("reviewer-leak", "error", Scope.PACKAGE, "The agent can read how it is graded.")
def check_reviewer_leaks(inputs: AuditInputs) -> Iterator[Outcome]:
    for _, bundles in inputs.compute_once(_read_bundles):
        reviewer_hashes = {
            member.sha256
            for bundle in bundles
            if _infer_role(bundle) == "reviewer"
            for member in bundle.members
            if member.size
        }
        for bundle in bundles:
            if _infer_role(bundle) != "agent":
                continue
            yield Examined(bundle.path)
            if leaks := [
                member.path
                for member in bundle.members
                if "reviewer" in member.path.lower() or member.sha256 in reviewer_hashes
            ]:
                message = f"Members that are, or are named as, reviewer material: {len(leaks):,}."
                yield Finding(bundle.path, message, len(leaks), evidence=leaks)


def _infer_role(bundle: Bundle) -> str | None:
    """Return the role that occurs last in the bundle's path."""
    name = bundle.relative_name.lower()
    role = max(_BUNDLE_ROLES, key=name.rfind)
    return role if role in name else None


def _read_bundles(inputs: AuditInputs) -> list[tuple[Package, list[Bundle]]]:
    return [(package, package.read_bundles()) for package in inputs.study.artifacts.packages]
