"""Format counts, scores and text from runs for display."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

MISSING = "–"

# Control characters and bidirectional overrides, which can rewrite what a reader sees.
_INVISIBLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_control_characters(text: str) -> str:
    """Replace control characters, which a terminal or browser would interpret, by escapes."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(items: Iterable[str], limit: int = 3) -> str:
    """Join items as in a sentence, with a count in place of those past `limit`."""
    words = list(items)
    if len(words) > limit + 1:
        words[limit:] = [f"{len(words) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def format_number(value: float | None, decimals: int = 0) -> str:
    return MISSING if value is None else f"{value:z,.{decimals}f}".replace("-", "−")


def format_quantity(value: float | None) -> str:
    """Format `value` with at least four significant digits, and without an exponent."""
    magnitude = math.floor(math.log10(abs(value))) if value else 3
    return format_number(value, min(max(3 - magnitude, 0), 10))


def format_percent(fraction: float | None) -> str:
    return MISSING if fraction is None else f"{format_number(100 * fraction, 1)}%"


def format_dollars(amount: float | None) -> str:
    return MISSING if amount is None else f"${format_number(amount, 4)}".replace("$−", "−$")


def format_percentage_points(difference: float | None) -> str:
    """Format a difference of two fractions in signed percentage points."""
    if difference is None:
        return MISSING
    rounded = round(100 * difference, 1)
    return f"{rounded:+.1f}".replace("-", "−") if rounded else "0.0"


def format_p_value(p: float | None) -> str:
    if p is None:
        return MISSING
    return f"{p:.4f}" if p >= 0.001 else f"{p:.3g}"


def format_range(
    values: Iterable[Any], format_value: Callable[[Any], str] = str, between: str = " to "
) -> str:
    """Format the range of the non-null `values`, or their one value if they are equal."""
    present = [value for value in values if value is not None]
    if not present:
        return MISSING
    return between.join(dict.fromkeys([format_value(min(present)), format_value(max(present))]))


def format_adjusted_p(row: Mapping[str, Any], unit: str, prefix: str = "") -> str:
    """Format `p_adjusted` with the family that it adjusts for: `n_tests` of `unit`."""
    test_count = row[f"{prefix}n_tests"]
    family = (
        f" after Holm's adjustment for {format_count(test_count, unit)}" if test_count > 1 else ""
    )
    return f"p = {format_p_value(row[f'{prefix}p_adjusted'])}{family}"


def format_feature_name(feature: object) -> str:
    return str(feature).replace("_", " ")


def capitalize_first(text: str) -> str:
    """Unlike `str.capitalize`, keep the case of the other characters."""
    return text[:1].upper() + text[1:]
