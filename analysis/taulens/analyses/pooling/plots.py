"""Label an axis in the unit of a result's metric."""

import polars as pl
from matplotlib.axis import Axis
from matplotlib.ticker import AutoLocator, FuncFormatter

from taulens.analyses.pooling.results import METRIC_UNITS, get_option_value, is_grouped
from taulens.analyses.pooling.tables import describe_measure
from taulens.core.formatting import capitalize_first
from taulens.presentation.style import PERCENT_FORMATTER

_NUMBER_FORMATTER = FuncFormatter(lambda value, _: f"{round(value, 12):z,.10g}".replace("-", "−"))


def is_fraction(frame: pl.DataFrame) -> bool:
    return not is_grouped(frame) or get_option_value(frame, "unit") not in METRIC_UNITS


def set_measure_axis(
    axis: Axis, frame: pl.DataFrame, k: int, template: str = "{}", *, is_change: bool = False
) -> None:
    """Set the ticks of `axis`, and its label: `template` with the measure and its unit."""
    if is_fraction(frame):
        unit = " (points)" if is_change else " (%)"
        axis.set_major_formatter(PERCENT_FORMATTER)
    else:
        unit = " (US dollars)" if get_option_value(frame, "unit") == "dollars" else ""
        axis.set_major_locator(AutoLocator())
        axis.set_major_formatter(_NUMBER_FORMATTER)
    label = template.format(describe_measure(frame, k) + unit)
    axis.set_label_text(label if label.startswith("pass^") else capitalize_first(label))
