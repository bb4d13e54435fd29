"""A result as one HTML page, with no script and no other file."""

from xml.etree.ElementTree import Element, tostring

from callbreak_env.arena import charts
from callbreak_env.arena.charts import add
from callbreak_env.arena.layout import Grid, Report

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 940px; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin-bottom: 0 }
h2 { font-size: 1.1rem; margin: 2rem 0 .4rem }
p { color: #5f6b7a; margin: .3rem 0 }
section { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #e3e7ec; text-align: right; white-space: nowrap }
th:first-child { text-align: left; padding-left: 0; white-space: normal; min-width: 7rem }
thead th { color: #5f6b7a; font-weight: normal }
svg { max-width: 100%; height: auto; margin: 1rem 1.5rem 0 0; vertical-align: top }
"""
_TERMS = (
    "A bot's margin is its points less the mean of the other three seats' points. Every deal is played four "
    "times, with the bots moved on one seat each time, and intervals are taken over deals."
)
_CALLS = "Of the rounds with each call, the percentage that ended on each number of tricks. Orange is a miss."


def as_html(report: Report) -> str:
    page = Element("html", lang="en")
    head, body = add(page, "head"), add(page, "body")
    add(head, "meta", charset="utf-8")
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    add(head, "title", report.title)
    add(head, "style").text = _STYLE
    add(body, "h1", report.title)
    add(body, "p", report.setting + ".")
    add(body, "p", _TERMS)
    for grid in report.grids:
        add(body, "h2", grid.title)
        _add_table(add(add(body, "section"), "table"), grid)
        if grid.plotted:
            rows = [(row[0], estimate) for row, estimate in zip(grid.rows, grid.plotted, strict=True)]
            body.append(charts.intervals(f"{grid.title}: {grid.heads[1].lower()}", rows))
    add(body, "h2", "Calls against tricks won")
    add(body, "p", _CALLS)
    body.extend(charts.calls_against_tricks(name, outcomes) for name, outcomes in report.outcomes)
    return f"<!doctype html>\n{tostring(page, 'unicode', method='html')}\n"


def _add_table(table: Element, grid: Grid) -> None:
    heads, rows = add(add(table, "thead"), "tr"), add(table, "tbody")
    for head in grid.heads:
        add(heads, "th", head, scope="col")
    for name, *figures in grid.rows:
        row = add(rows, "tr")
        add(row, "th", name, scope="row")
        for figure in figures:
            add(row, "td", figure)
