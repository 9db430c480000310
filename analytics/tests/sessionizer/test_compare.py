import gzip
import os
import sys

import pytest

from analytics.sessionizer.compare import main
from analytics.tests.sessionizer.helpers import SITE, line, write_log

# Ann goes Back once, then reads on after 15 minutes. Bob sees one page.
HITS = [
    ("/a", 0, "-", "ann"),
    ("/é", 5, "/a", "ann"),
    ("/c", 9, "/a", "ann"),
    ("/d", 909, "/c", "ann"),
    ("/a", 0, "-", "bob"),
]
TRUTH = "visitor,path\nann,/a|/é\nann,/a|/c|/d\nbob,/a\n"
PERFECT = ["1.000"] * 3


@pytest.fixture
def compare(tmp_path, capsys):
    def run(*arguments, truth=None, referrers=True):
        lines = [line(p, at, ref if referrers else None, user=user) for p, at, ref, user in HITS]
        if truth is not None:
            (tmp_path / "truth").write_bytes(truth.encode() if isinstance(truth, str) else truth)
            arguments += ("--truth", str(tmp_path / "truth"))
        log = str(write_log(tmp_path / "access.log", lines))
        status = main([log, "--site", SITE, "--workers", "1", *arguments])
        printed = capsys.readouterr()
        assert status == bool(printed.err)
        return printed.out + printed.err

    return run


def figures(printed, method):
    """Found, precision, recall and F1: for visits, then for paths."""
    return [row.split()[-4:] for row in printed.splitlines() if row.startswith(f"  {method} ")]


def test_a_log_may_be_named_after_an_option(compare, tmp_path):
    other = write_log(tmp_path / "other.log", [line("/z", user="cat")])
    assert figures(compare(str(other)), "adaptive")[0][0] == "3"


def test_a_closed_pipe_is_no_fault(compare, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert compare() == ""


def test_each_method_is_scored_against_the_truth(compare):
    printed = compare(truth=TRUTH)
    for method in ("adaptive", "referrer"):
        assert figures(printed, method) == [["2", *PERFECT], ["3", *PERFECT]]
    assert figures(printed, "timeout 30 min") == [["2", *PERFECT], ["2", "0.500", "0.333", "0.400"]]
    assert figures(printed, "timeout 10 min")[0] == ["3", "0.333", "0.500", "0.400"]
    assert figures(printed, "reading-time")[1] == ["4", "0.500", "0.667", "0.571"]
    assert "each visitor is taken to make one visit" in printed


def test_without_truth_the_referrer_method_is_the_standard(compare):
    printed = compare("--timeout", "20")
    assert "Paths: 3 according to the referrer method" in printed
    assert figures(printed, "timeout 20 min")[1] == ["2", "0.500", "0.333", "0.400"]
    assert figures(printed, "timeout 10 min")
    assert not figures(printed, "referrer")


def test_a_log_without_referrers_needs_a_truth(compare):
    assert "give --truth" in compare(referrers=False)
    assert "referrer method is left out" in compare(referrers=False, truth=TRUTH)


def test_a_visit_column_gives_the_true_visits(compare):
    printed = compare(truth="visitor,visit,path\nann,1,/a|/é\nann,1.0,/a|/c\nann,2,/d\nbob,1,/a\n")
    assert figures(printed, "timeout 10 min")[0] == ["3", *PERFECT]
    assert "taken to make one visit" not in printed


@pytest.mark.parametrize(
    ("end", "recall"),
    [
        ("2024-03-01T12:00:00Z", "1.000"),
        ("2024-03-01 21:00:00+09:00", "1.000"),
        ("2024-03-01 12:00:00", "1.000"),
        ("2024-03-01T12:00:01Z", "0.000"),
    ],
)
def test_a_visit_must_match_in_time_where_the_truth_has_times(compare, end, recall):
    printed = compare(truth=f"visitor,visit,start,end,path\nbob,1,2024-03-01T12:00:00Z,{end},/a\n")
    assert figures(printed, "adaptive")[0][2] == recall
    assert "not the truth, who lower precision: 1" in printed


def test_a_path_taken_twice_has_to_be_found_twice(compare):
    assert figures(compare(truth=TRUTH + "bob,/a\n"), "adaptive")[1][1:3] == ["1.000", "0.750"]


@pytest.mark.parametrize(
    "truth",
    [
        gzip.compress(TRUTH.encode(), mtime=0),
        gzip.compress(TRUTH.encode("utf-16"), mtime=0),
        "Walks\r\n\r\nPath;Visitor\r\n/a | /%C3%A9;ann\r\n;\r\n/a|/c|/d;ann\r\n"
        "https://www.shop.example/a; bob\r\n",
    ],
    ids=["gzip", "utf-16", "spreadsheet"],
)
def test_the_truth_is_read_as_people_save_it(compare, truth):
    assert figures(compare(truth=truth), "adaptive")[1] == ["3", *PERFECT]


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ("who,where\nann,/a\n", "needs the columns visitor and path"),
        ("visitor,path\n", "has no paths"),
        ("visitor,path\nann,\n", "a row with no path: 'ann'"),
        ("visitor,path\nann,a;b\n", "the page 'a;b'"),
        ("visitor,path\ncy,/a\n", "No visitor in the truth is in the logs"),
        ("visitor,visit,start,end,path\nann,1,1/2/24,1/2/24,/a\n", "the start '1/2/24'"),
        pytest.param(gzip.compress(TRUTH.encode())[:-9], "Cannot read", id="cut off"),
    ],
)
def test_a_doubtful_truth_is_refused_with_the_cause(compare, truth, message):
    assert message in compare(truth=truth)


def test_a_missing_truth_is_named(compare, tmp_path):
    assert "gone.csv: no such file" in compare("--truth", str(tmp_path / "gone.csv"))
