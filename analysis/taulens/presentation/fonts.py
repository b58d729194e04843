"""Select and register the fonts of figures."""

import atexit
import shutil
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import matplotlib
from fontTools.ttLib import TTFont
from matplotlib import font_manager

_BASE_FAMILY, _PLAIN_FAMILY = "DejaVu Sans", "DejaVu Sans Plain"
_LAYOUT_TABLES = ("GDEF", "GPOS", "GSUB", "MATH")
_CJK_FAMILIES = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans SC",
    "Source Han Sans SC",
    "PingFang SC",
    "Microsoft YaHei",
    "SimHei",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Droid Sans Fallback",
)


@cache
def list_font_families() -> list[str]:
    """List the font families in fallback order."""
    _register_plain_font()
    return [_PLAIN_FAMILY, _BASE_FAMILY, *find_cjk_fonts()]


@cache
def find_cjk_fonts() -> list[str]:
    """Return the preferred installed CJK family, as a list of at most one name."""
    installed = set(font_manager.get_font_names())
    return [font for font in _CJK_FAMILIES if font in installed][:1]


def _register_plain_font() -> None:
    """Register a copy of matplotlib's font without the tables that slow text layout eightfold.

    Only ligatures are lost: kerning has a separate table, and bold and italic are unchanged.
    """
    regular_path = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    copy_path = Path(tempfile.mkdtemp(prefix="taulens-"), regular_path.name)
    atexit.register(shutil.rmtree, copy_path.parent, ignore_errors=True)
    with TTFont(regular_path, recalcTimestamp=False) as font:
        for table in _LAYOUT_TABLES:
            del font[table]
        font.save(copy_path)
    font_entries = font_manager.fontManager.ttflist
    font_entries += [
        replace(
            entry, name=_PLAIN_FAMILY, fname=str(copy_path) if file == regular_path else entry.fname
        )
        for entry in font_entries
        if entry.name == _BASE_FAMILY and (file := Path(entry.fname)).parent == regular_path.parent
    ]
