import sys

import polars as pl
import pytest

from taulens.presentation.terminal import as_text
from taulens.presentation.text_table import build_plain_table


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("first", ["", "名前", "a\tb\tc", "a\u2028b", "a\nb", "long " * 40])
def test_a_printed_row_keeps_its_own_values_whatever_is_above_it(first, terminal, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    monkeypatch.setenv("COLUMNS", "60")
    frame = pl.DataFrame({"name": [first, "x", "y"], "n": [1, 2, 3]})
    lines = as_text(build_plain_table(frame)).splitlines()
    assert [line.split() for line in lines[-2:]] == [["x", "2"], ["y", "3"]]
