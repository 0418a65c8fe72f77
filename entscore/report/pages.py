"""Filling in the HTML and SVG templates. Everything is escaped unless a template says otherwise."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from entscore.report.table import printable, show_interval, show_p


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("entscore.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(printable=printable, p_value=show_p)
    environment.globals.update(interval=show_interval)
    return environment


def render_template(template: str, /, **values: Any) -> str:
    return _environment().get_template(template).render(**values)
