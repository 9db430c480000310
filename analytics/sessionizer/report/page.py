"""Fills the template."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from analytics.sessionizer.options import UNKNOWN_SITE
from analytics.sessionizer.report import figures, flow, wording, zone
from analytics.sessionizer.results.summary import Summary, commonest_first
from analytics.sessionizer.workspace import Workspace

_FOLDER = Path(__file__).parent


def render(workspace: Workspace, summary: Summary) -> str:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # It is rendered once, so compiling is most of the cost.
    )
    environment.filters.update(
        duration=wording.duration,
        number=wording.number,
        page=wording.page,
        reason=wording.reason,
        share=wording.share,
    )
    paths: figures.PathFigures = figures.load(workspace, "paths")
    return environment.get_template("report.html").render(
        style=(_FOLDER / "report.css").read_text(encoding="utf-8"),
        summary=summary,
        site="Your site" if summary["site"] == UNKNOWN_SITE else summary["site"],
        filtered=commonest_first(summary["filtered_reasons"]),
        rejected=commonest_first(summary["rejected_reasons"]),
        visits=figures.load(workspace, "visits"),
        paths=paths,
        flow=flow.lay_out(paths["commonest"]),
        node_width=flow.NODE_WIDTH,
        zone=zone.of_run(workspace).key,
    )
