"""List the candidate splits of the tasks, each named as a condition of `--where-task`."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from taulens.core.errors import InputError
from taulens.core.notes import Note, warn_note
from taulens.study.factors import format_factor_value
from taulens.study.feature_files import FeatureSource, attach_custom_feature, list_custom_features
from taulens.study.study import Study
from taulens.study.task_features import compute_task_features

_BUILT_IN_FEATURES = (
    "intent", "persona", "issue", "setup_function", "gold_tool", "is_transfer", "signal_class",
    "user_actions", "agent_actions", "all_actions", "writes", "issues",
)  # fmt: skip
"""In order of preference, which decides the name of equivalent splits."""
_MAX_THRESHOLDS = 20


def build_feature_frame(
    study: Study, features: FeatureSource | None
) -> tuple[pl.DataFrame, list[str]]:
    """Return the features of each run's tasks, and their names with the user's own first."""
    custom = list_custom_features(study, features)
    built_in = [name for name in _BUILT_IN_FEATURES if name not in custom]
    tasks = compute_task_features(study, [*built_in, "canonical_task_id"])
    tasks = tasks.join(study.runs["run", "domain"], "run", maintain_order="left")
    names: list[str] = []
    for name in custom:
        try:
            extended = attach_custom_feature(study, tasks, name, features)
        except InputError as error:
            if len(custom) == 1:
                raise
            warn_note(Note("unusable-feature", f"The feature {name} is not searched: {error}"))
        else:
            tasks, names = tasks if extended is None else extended, [*names, name]
    return tasks, [*names, "domain", *built_in]


def iter_splits(feature: pl.Series, min_size: int) -> Iterator[tuple[str, pl.Series]]:
    """Yield the name and the indicator of each split by `feature`. Null is outside every split."""
    if feature.dtype.is_numeric():
        thresholds = feature.drop_nulls().unique().sort()[1:]
        if thresholds.len() > _MAX_THRESHOLDS:
            thresholds = thresholds.gather(
                np.linspace(0, thresholds.len() - 1, _MAX_THRESHOLDS, dtype=int)
            )
        for value in thresholds:
            yield (
                f"{feature.name}>={format_factor_value(value)}",
                (feature >= value).fill_null(False),
            )
        return
    is_list = isinstance(feature.dtype, pl.List)
    counts = (feature.explode() if is_list else feature).drop_nulls().alias("value").value_counts()
    for value in counts.filter(pl.col("count") >= min_size)["value"].sort(
        descending=feature.dtype == pl.Boolean
    ):
        indicator = feature.list.contains(value) if is_list else feature == value
        text = str(value).lower() if isinstance(value, bool) else value
        yield f"{feature.name}={text}", indicator.fill_null(False)
