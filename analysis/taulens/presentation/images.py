"""Render a figure in several image formats, reproducibly."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure

IMAGE_FORMATS: dict[str, dict[str, Any]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
"""Each format's metadata other than the title. None suppresses a timestamp."""
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {"png": {"pil_kwargs": {"compress_level": 2}}}


def render_images(figure: Figure, formats: Sequence[str], title: str) -> dict[str, bytes]:
    """Return the encoded image for each file suffix in `formats`."""
    # Run the layout once. With a layout engine enabled, `savefig` draws the figure twice.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    images = {}
    with matplotlib.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        for suffix in formats:
            buffer, metadata = io.BytesIO(), {"Title": title, **IMAGE_FORMATS[suffix]}
            figure.savefig(
                buffer, format=suffix, metadata=metadata, **_SAVE_OPTIONS.get(suffix, {})
            )
            images[suffix] = buffer.getvalue()
            _lock_label_positions(figure)
    return images


def _lock_label_positions(figure: Figure) -> None:
    """Fix axis labels at their last position, as automatic positioning measures every tick."""
    for ax in figure.axes:
        for axis in (ax.xaxis, ax.yaxis):
            position = axis.label.get_transform().transform(axis.label.get_position())
            axis.set_label_coords(*ax.transAxes.inverted().transform(position))
