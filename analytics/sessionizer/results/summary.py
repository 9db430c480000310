"""The contents of summary.json."""

from pathlib import Path
from typing import TypedDict

from analytics.sessionizer.workspace import read_json

SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"


class Summary(TypedDict):
    site: str
    method: str
    clean: str
    lines: int
    kept: int
    filtered: int
    rejected: int
    filtered_reasons: dict[str, int]
    rejected_reasons: dict[str, int]
    kept_not_utf8: int
    kept_outside_topology: int | None
    visitors: int
    visits: int
    paths: int


def commonest_first(reasons: dict[str, int]) -> list[tuple[str, int]]:
    return sorted(reasons.items(), key=lambda item: (-item[1], item[0]))


def read_summary(out: str) -> Summary:
    summary: Summary = read_json(Path(out) / SUMMARY_FILE)
    return summary
