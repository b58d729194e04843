"""Render the HTML templates, escaping every value."""

from functools import cache
from typing import Any

import jinja2

from taulens.core.formatting import escape_control_characters


@cache
def _get_environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("taulens.presentation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_template(template: str, **values: Any) -> str:
    return escape_control_characters(
        _get_environment().get_template(f"{template}.html").render(values)
    )
