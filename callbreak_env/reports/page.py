"""A result as HTML with no script and no other file: a whole page, or a fragment for a notebook."""

from importlib import import_module
from importlib.util import find_spec

from jinja2 import Environment, PackageLoader, Template

from callbreak_env.render.text import printable
from callbreak_env.reports.layout import Summary


def as_html(summary: Summary) -> str:
    charts = import_module("callbreak_env.reports.charts") if find_spec("matplotlib") else None
    return _template("page.html").render(summary=summary, charts=charts) + "\n"


def as_fragment(summary: Summary) -> str:
    """The tables alone, which take the notebook's own style."""
    return _template("fragment.html").render(summary=summary)


def _template(name: str) -> Template:
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    templates.filters["printable"] = printable
    return templates.get_template(name)
