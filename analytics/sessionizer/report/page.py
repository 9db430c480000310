"""Renders report.html from the saved figures."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from analytics.sessionizer.options import UNKNOWN_SITE
from analytics.sessionizer.report import figures, humanize
from analytics.sessionizer.report.charts import NODE_WIDTH, flow_diagram
from analytics.sessionizer.workspace import Summary, Workspace, load_time_zone, read_json

_FOLDER = Path(__file__).parent


@cache
def _template() -> Template:
    """Compiling takes longer than rendering, so a process that does many runs does it once."""
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # Optimising would cost more than it saves.
    )
    environment.filters.update(
        duration=humanize.duration,
        number=humanize.number,
        page=humanize.page,
        reason=humanize.reason,
        share=humanize.share,
    )
    return environment.get_template("report.html")


def render(workspace: Workspace, summary: Summary) -> str:
    paths: figures.PathFigures = read_json(workspace.figures("paths"))
    return _template().render(
        style=(_FOLDER / "report.css").read_text(encoding="utf-8"),
        summary=summary,
        site="Your site" if summary["site"] == UNKNOWN_SITE else summary["site"],
        filtered=humanize.commonest_first(summary["filtered_reasons"]),
        rejected=humanize.commonest_first(summary["rejected_reasons"]),
        visits=read_json(workspace.figures("visits")),
        paths=paths,
        flow=flow_diagram(paths["commonest"]),
        node_width=NODE_WIDTH,
        zone=load_time_zone(workspace).key,
    )
