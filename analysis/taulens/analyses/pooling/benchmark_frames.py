"""Compare a group's runs with the frame of the tau2 2.0 benchmark that they are cells of."""

from taulens.analyses.pooling.groups import Group
from taulens.core.formatting import format_list
from taulens.grading.benchmarks import Cell, list_frame_cells


def describe_frame_sample(group: Group, varied: str | None = None) -> str | None:
    """State how many cells and tasks `group` lacks, or return None if it lacks none.

    Args:
        group: The runs.
        varied: In a comparison, the factor of which the group's arms have only one level.
    """
    factors = {*group.factors, varied}
    versions = {run["benchmark_version"] for run in group.runs}
    if len(versions) > 1 or not (version := versions.pop()) or "run" in factors:
        return None
    first = group.runs[0]
    frame_cells = [
        (language, domain)
        for language, domain in list_frame_cells(version)
        if ("language" not in factors or language == first["language"])
        and ("domain" not in factors or domain == first["domain"])
    ]
    sizes: dict[Cell, tuple[int, int]] = {}
    for run in group.runs:
        cell, size = (run["language"], run["domain"]), run["n_benchmark_tasks"] or 0
        task_count = run["n_planned"] // run["num_trials"] if run["n_planned"] else 0
        sizes[cell] = max(sizes.get(cell, (0, 0)), (min(task_count, size), size))
    task_count, frame_task_count = map(sum, zip(*sizes.values(), strict=True))
    missing_cell_count = len(set(frame_cells) - sizes.keys())
    gaps = []
    if missing_cell_count:
        gaps.append(f"{missing_cell_count} of the {len(frame_cells)} cells")
    if task_count < frame_task_count:
        scope = " in the cells that it has" if missing_cell_count else ""
        gaps.append(f"{frame_task_count - task_count:,} of the {frame_task_count:,} tasks{scope}")
    if not gaps:
        return None
    return f"A sample of {version}, not comparable with a full score: it lacks {format_list(gaps)}."
