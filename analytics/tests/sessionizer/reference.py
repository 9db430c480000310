"""The three methods that have fixed rules, written for clarity alone."""

from collections import defaultdict
from typing import NamedTuple


class Hit(NamedTuple):
    visitor: str
    at: int
    page: str
    referrer: str | None  # "-" for none; None where the log has no such field.


def sessionize(hits, method, words, links, timeout_minutes):
    """For each (visitor, visit number), its count of hits and its paths."""
    begins_visit, paths_of = {
        "reading-time": (
            lambda hit, visit: begins_by_reading_time(hit, visit[-1], words),
            lambda visit: completed_paths(visit, links),
        ),
        "referrer": (begins_by_referrer, lambda visit: completed_paths(visit, links=())),
        "timeout": (
            lambda hit, visit: hit.at - visit[-1].at >= timeout_minutes * 60,
            lambda visit: ["|".join(hit.page for hit in visit)],
        ),
    }[method]
    by_visitor = defaultdict(list)
    for hit in sorted(hits, key=lambda hit: hit.at):
        visits = by_visitor[hit.visitor]
        if not visits or begins_visit(hit, visits[-1]):
            visits.append([])
        visits[-1].append(hit)
    return {
        (visitor, number): (len(visit), paths_of(visit))
        for visitor, visits in by_visitor.items()
        for number, visit in enumerate(visits, start=1)
    }


def begins_by_referrer(hit, visit):
    if hit.referrer in ("-", None):
        return hit.at - visit[-1].at > 10
    return hit.referrer not in [earlier.page for earlier in visit]


def begins_by_reading_time(hit, previous, words):
    gap = hit.at - previous.at
    reading = max(60, words[previous.page] * 60 / 200) if previous.page in words else 600
    return (
        hit.page == "/"
        or (hit.referrer == "/" and previous.page != "/")
        or (hit.referrer == "-" and gap > 10)
        or gap >= reading
    )


def completed_paths(visit, links):
    paths = [[visit[0].page]]
    for hit in visit[1:]:
        path = paths[-1]
        if hit.page == path[-1]:
            continue
        referring = [n for n, page in enumerate(path, 1) if page == hit.referrer]
        linking = [n for n, page in enumerate(path, 1) if (page, hit.page) in links]
        kept = max(referring or linking or [0])
        if kept == len(path):
            path.append(hit.page)
        else:
            paths.append([*path[:kept], hit.page])
    return ["|".join(path) for path in paths]
