"""The public plots, tables and findings, each with every result schema that it accepts."""

import pytest

import taulens as tl

_WITHOUT_FRAME = {"venue", "TextTable", "contents"}


def list_consumers(*modules):
    return [
        pytest.param(function, schema, id=f"{module.__name__[8:]}.{name}-{schema.name}")
        for module in modules or (tl.plots, tl.layouts, tl.findings)
        for name in dir(module)
        if name[0] != "_" and name not in _WITHOUT_FRAME
        for function in [getattr(module, name)]
        for schema in function.consumer.schemas
    ]
