"""Format a value according to the unit that its column declares."""

from collections.abc import Callable
from functools import partial
from typing import Any

from taulens.core.formatting import (
    MISSING,
    format_dollars,
    format_number,
    format_p_value,
    format_percent,
    format_percentage_points,
    format_quantity,
)
from taulens.core.results import Unit

_FORMATTERS: dict[Unit, Callable[[Any], str]] = {
    Unit.NONE: str,
    Unit.COUNT: format_number,
    Unit.FRACTION: format_percent,
    Unit.DIFFERENCE: format_percentage_points,
    Unit.DOLLARS: format_dollars,
    Unit.P_VALUE: format_p_value,
    Unit.MEAN_COUNT: partial(format_number, decimals=1),
    Unit.NUMBER: partial(format_number, decimals=2),
    Unit.QUANTITY: format_quantity,
}


def format_value(value: object, unit: Unit) -> str:
    return MISSING if value is None else _FORMATTERS[unit](value)
