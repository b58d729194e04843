"""The figure width and font size of each publication venue."""

from typing import NamedTuple

from taulens.core.errors import InputError


class Venue(NamedTuple):
    width_inches: float
    font_size_points: float


VENUES = {
    "icml": Venue(6.75, 8),
    "icml-column": Venue(3.25, 6.5),
    "neurips": Venue(5.5, 7.5),
    "acl": Venue(16 / 2.54, 8),
    "acl-column": Venue(7.7 / 2.54, 6.5),
    "slides": Venue(12, 14),
}
DEFAULT_VENUE = "icml"


def get_venue(name: str) -> Venue:
    if name not in VENUES:
        raise InputError(f"`venue` must be one of {', '.join(VENUES)}; got {name!r}.")
    return VENUES[name]
