"""Every number in a table comes from the matching rows of its frame."""

import re

import pytest

import taulens as tl
from consumers import list_consumers
from taulens.core.results import Unit

pytestmark = pytest.mark.xdist_group("presentation")

NUMBER = re.compile(r"[−+]?\$?\d[\d,]*(?:\.\d+)?(?:e-\d+)?%?")


def parse_cell(cell):
    """Yield each number with its rounding error, and whether it is a percentage or in dollars."""
    for token in NUMBER.findall(cell):
        digits = token.replace("−", "-").replace(",", "").replace("$", "").rstrip("%")
        mantissa, _, exponent = digits.partition("e")
        tolerance = 0.501 * 10 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))
        yield token, float(digits), tolerance


def is_formatted_value(token, number, tolerance, value, unit):
    scale = 100 if unit in (Unit.FRACTION, Unit.DIFFERENCE) else 1
    has_unit = token.endswith("%") == (unit is Unit.FRACTION) and (
        "$" in token or unit is not Unit.DOLLARS
    )
    return has_unit and abs(scale * value - number) <= tolerance


def list_source_rows(frame, table, index):
    """Return the frame's rows behind one row of the table: that row, or all of its run's."""
    if len(table.rows) == frame.height:
        return [frame.row(index, named=True)]
    names = {cell.partition(" (")[0] for cell in table.rows[index]}
    rows = frame.to_dicts()
    return [row for row in rows if row.get("run") in names] or rows


def test_weak_checks_are_totalled_by_kind(compute_result):
    frame = compute_result("weak_checks")
    table = tl.layouts.weak_checks(frame)
    kind, tasks, checks = map(table.header.index, ("Weakness", "Tasks", "Checks"))
    rows = [row for row in table.rows if row[kind] == "inert"]
    inert = frame.filter(kind="inert")
    assert sum(int(row[tasks]) for row in rows) == inert.height > 0
    assert sum(int(row[checks]) for row in rows) == inert["n_checks"].sum()


@pytest.mark.parametrize(
    ("layout", "schema"),
    [case for case in list_consumers(tl.layouts) if case.values[0] is not tl.layouts.weak_checks],
)
def test_each_number_in_a_table_is_in_its_rows_of_the_frame(compute_result, layout, schema):
    frame = compute_result(schema.name)
    table = layout(frame)
    columns = [column for column in schema.columns if frame[column.name].dtype.is_numeric()]
    assert table.rows
    for index, cells in enumerate(table.rows):
        values = [
            (row[column.name], column.get_unit(row))
            for row in list_source_rows(frame, table, index)
            for column in columns
            if row[column.name] is not None
        ]
        for heading, cell, is_numeric in zip(table.header, cells, table.numeric, strict=True):
            for number in parse_cell(cell) if is_numeric else ():
                assert any(is_formatted_value(*number, *value) for value in values), (heading, cell)


@pytest.mark.parametrize(("layout", "schema"), list_consumers(tl.layouts))
def test_an_interval_follows_its_own_estimate(compute_result, layout, schema):
    frame = compute_result(schema.name)
    table = layout(frame)
    intervals = [
        (cells[index - 1], cell)
        for cells in table.rows
        for index, cell in enumerate(cells)
        if table.header[index].endswith("interval") and " to " in cell
    ]
    assert len(table.header) == len(table.numeric) == len(table.rows[0])
    for estimate, interval in intervals:
        low, high = (number for _, number, _ in parse_cell(interval))
        *_, (_, value, _) = parse_cell(estimate)
        assert low <= value <= high
        assert low < high or value == low
