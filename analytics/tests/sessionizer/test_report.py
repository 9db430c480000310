import random
import re
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import quote
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.sessionizer import cli
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.report import charts, figures
from analytics.tests.sessionizer.helpers import SITE, Output, line, write_log


class Report(HTMLParser):
    def __init__(self, output):
        super().__init__()
        self.source = output.files["report.html"].decode()
        self.tags, self.attributes, self._text = set(), set(), []
        self.feed(self.source)
        self.text = " ".join("".join(self._text).split()).replace(" ;", ";")

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(attributes)
        self._text.append({"td": " ", "dd": " ", "tr": "; "}.get(tag, ""))

    def handle_data(self, data):
        self._text.append(data)

    def table(self, caption):
        return self.text.partition(caption)[2].partition("Share; ")[2]


def bars(*times, zone="UTC"):
    minutes = [datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp() // 60 for time in times]
    counted = np.unique(np.array(minutes, dtype=np.int64), return_counts=True)
    return charts.timeline_chart(*counted, ZoneInfo(zone))


def test_the_report_tells_what_readers_did(run):
    walk = [("/shop", 0, "-"), ("/poetry", 5, "/shop"), ("/keats", 9, "/poetry")]
    lines = [line(*hit, user=user) for user in ("ann", "bob") for hit in walk]
    lines += [line("/drama", 40, "/shop", user="ann"), line("/keats", user="cat")]
    report = Report(run(*lines, line("/a.css"), "noise", method="reading-time"))
    assert "Visits 3 Visitors 3 Page views 8 Paths 4" in report.text
    assert report.table("In pages").startswith("1 1 33%; 2 0 0%; 3 1 33%; 4–5 1 33% ")
    assert report.table("In time").startswith("Under 10 s 1 50%; 10–30 s 0 0%; 30–60 s 1 50% ")
    assert report.table("Entries").startswith("/shop 2 67%; /keats 1 33% ")
    assert report.table("Exits").startswith("/keats 2 67%; /drama 1 33% ")
    paths = "/shop → /poetry → /keats 2 67%; /shop → /drama 1 33% "
    assert report.table("From first page to last").startswith(paths)
    assert report.table("Turned back from").startswith("/keats 1 100% ")
    assert report.table("Went back to").startswith("/shop 1 100% ")
    assert report.table("By the reading-time").startswith("The visitor’s first page in the log 3")
    assert report.table("Filtered").startswith("An image, style sheet")
    assert report.table("Rejected").startswith("Not in the format of the rest of the file 1 10%")


def test_other_peoples_text_stays_text_and_nothing_is_fetched(run):
    pages = ['/"><img src=x onerror=y>', "/<script>", "/کتاب", "/책", "/\u202eb", "/" + "w" * 9000]
    targets = [quote(page) for page in pages]
    lines = [line(page, 1, "/", user=f"u{n}") for n, page in enumerate(targets)]
    report = Report(run(*(line("/", user=f"u{n}") for n in range(len(pages))), *lines))
    assert all(page in report.table("Exits") for page in [*pages[:4], "/%E2%80%AEb", "w…w"])
    assert "w" * 200 not in report.source
    assert not report.tags & {"script", "img", "a"}
    fetching = {pair for pair in report.attributes if pair[0] in ("src", "href", "onerror")}
    assert fetching == {("href", "data:,")}
    assert not re.search(r"url\(|@import", report.source)


def test_the_report_does_not_depend_on_how_work_was_shared(run):
    rng = random.Random(1)
    lines = [
        line(f"/{rng.randrange(25)}", at, f"/{rng.randrange(25)}", user=f"u{rng.randrange(30)}")
        for at in range(600)
    ]
    assert Report(run(*lines)).source == Report(run(*lines, workers=3, split_bytes=9000)).source


@pytest.mark.parametrize(
    ("lines", "advice"),
    [
        ([], "The logs are empty"),
        ([line("/a.css")], "No line was a person viewing a page"),
        ([line("/a.css"), "noise", "noise"], "Most lines could not be read"),
        ([line("http://other.example/a")], "The lines are for another site"),
    ],
)
def test_a_report_with_no_visits_says_what_to_try(run, lines, advice):
    assert advice in Report(run(*lines)).text


def test_times_are_in_the_zone_of_the_setting(run, monkeypatch):
    assert "12:00. Times are in UTC" in Report(run(line())).text
    monkeypatch.setenv("BOOKHALL_TIME_ZONE", "Asia/Tehran")
    assert "15:30. Times are in Asia/Tehran" in Report(run(line())).text
    monkeypatch.setenv("BOOKHALL_TIME_ZONE", "Mars/Olympus")
    with pytest.raises(SessionizerError, match="BOOKHALL_TIME_ZONE must be"):
        run(line())


def test_the_command_alone_finds_the_zone_where_the_site_would(tmp_path, monkeypatch):
    monkeypatch.setenv("BOOKHALL_HOME", str(tmp_path))
    (tmp_path / ".env").write_text("BOOKHALL_TIME_ZONE=Asia/Seoul\n")
    log = write_log(tmp_path / "access.log", [line()])
    arguments = [log, f"--site={SITE}", f"--out={tmp_path / 'out'}", "--workers=1"]
    bookhall = Path(sys.executable).with_name("bookhall")
    subprocess.run([bookhall, "sessionize", *arguments], check=True)
    assert "21:00. Times are in Asia/Seoul" in Report(Output(tmp_path / "out")).text


@pytest.mark.parametrize(
    ("last", "unit"),
    [("2024-03-01T00:50", "minute"), ("2024-03-04", "hour"), ("2024-05-01", "day")],
)
def test_bars_suit_the_span(last, unit):
    assert bars("2024-03-01", last)["unit"] == unit


@pytest.mark.parametrize("wild", ["1970-01-01", "0001-01-01", "9999-12-31"])
def test_one_wild_time_is_left_off_the_chart(wild):
    chart = bars("2024-03-01T10:00", "2024-03-01T10:30", wild)
    assert (chart["unit"], chart["strays"]) == ("minute", 1)


def test_days_follow_the_clocks_when_they_change():
    times = ["2024-03-30T22:30", "2024-03-31T21:30", "2024-03-31T22:30", "2024-05-01"]
    assert bars(*times, zone="Europe/Berlin")["bars"][:3] == [
        ("Sat 30 Mar 2024", "30 Mar", 1),
        ("Sun 31 Mar 2024", "31 Mar", 1),
        ("Mon 1 Apr 2024", "1 Apr", 1),
    ]


@given(
    st.lists(st.datetimes(), min_size=1, max_size=6),
    st.sampled_from(["UTC", "Australia/Lord_Howe", "Pacific/Apia", "America/Sao_Paulo"]),
)
def test_any_times_are_drawn_or_owned_up_to(times, zone):
    if chart := bars(*(time.isoformat() for time in times), zone=zone):
        assert sum(count for *_, count in chart["bars"]) + chart["strays"] == len(times)
        assert len(chart["bars"]) <= charts.MAX_BARS + 2


@settings(max_examples=40, deadline=None)
@given(st.lists(st.lists(st.text("ab책", max_size=2))), st.integers(1, 5))
def test_counts_over_pieces_are_exact(pieces, limit):
    counted = Counter(text for piece in pieces for text in piece)
    expected = sorted(counted.items(), key=lambda item: (-item[1], item[0]))[:limit]
    series = [pl.Series(piece, dtype=pl.String) for piece in pieces]
    assert figures.commonest_texts(lambda: iter(series), limit) == (expected, counted.total())
    counts = figures.Counts(pl.String)
    for piece in series:
        counts.add(piece)
        counts.commonest(1)  # Merges, as a large table would.
    assert counts.commonest(limit) == expected


def test_paths_that_share_a_step_share_its_node():
    drawn = charts.flow_diagram([("/a|/b|/c", 5), ("/a|/d|/c", 2), ("/e|/b", 1)])
    assert [(node.step, node.page, node.count) for node in drawn.nodes] == [
        *[(0, "/a", 7), (0, "/e", 1)],
        *[(1, "/d", 2), (1, "/b", 6)],
        (2, "/c", 7),
    ]
    assert sum(ribbon.count for ribbon in drawn.ribbons) == 15


def test_the_terminal_summary_is_a_table_that_names_the_report(run):
    summary = run(line(), line("/a.css"), line("/b.css"), "noise").summary
    assert cli.format_summary(summary, "out").splitlines() == [
        "Lines       4",
        "  kept      1    25%",
        "  filtered  2    50%  asset 2",
        "  rejected  1    25%  unrecognised 1",
        "Visitors    1",
        "Visits      1",
        "Paths       1",
        "",
        "Written to out",
        "Report: out/report.html",
    ]
