"""A result as one HTML page, with no script and no other file."""

from importlib import import_module
from importlib.util import find_spec

from jinja2 import Environment, PackageLoader

from callbreak_env.render.text import printable
from callbreak_env.reports.layout import Summary


def as_html(summary: Summary) -> str:
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    templates.filters["printable"] = printable
    charts = import_module("callbreak_env.reports.charts") if find_spec("matplotlib") else None
    return templates.get_template("page.html").render(summary=summary, charts=charts) + "\n"
