import polars as pl
import pytest

from analytics.sessionizer.errors import SessionizerError
from analytics.tests.sessionizer.helpers import line, write_topology

# One visit and one path, but only if both the word count and the link are understood.
SLOW_READER = [line("/é", 0, None), line("/b", 700, None)]
PAGES = "page,words\n/é,3000\n"
LINKS = "source,target\n/é,/b\n"


@pytest.fixture
def run_with(tmp_path, run):
    def run_with_tables(pages=PAGES, links=LINKS, encoding="utf-8"):
        (tmp_path / "pages.csv").write_bytes(pages.encode(encoding))
        (tmp_path / "links.csv").write_bytes(links.encode(encoding))
        return run(*SLOW_READER, topology=str(tmp_path))

    return run_with_tables


@pytest.mark.parametrize(
    "tables",
    [
        {},
        {"encoding": "utf-8-sig"},
        {"encoding": "utf-16"},
        {"pages": "Our pages\r\n\r\nWords; Page ;title\r\n3000.0; /é ;x\r\n;;\r\n"},
        {"pages": 'page,words\r/é,"3,000"\r/b,NA\r'},
        {"pages": "page,words\n/%C3%A9,3000\n"},
        {"pages": "page,words\n/e\u0301,3.0E+03\n"},
        {"links": "source\ttarget\nhttps://shop.example/%C3%A9\t/b\n/b\thttps://other.example/\n"},
    ],
)
def test_tables_are_read_as_people_save_them(run_with, tables):
    assert run_with(**tables).paths == ["/é|/b"]


def test_tables_may_be_parquet(tmp_path, run):
    pl.read_csv(PAGES.encode()).write_parquet(tmp_path / "pages.parquet")
    pl.read_csv(LINKS.encode()).write_parquet(tmp_path / "links.parquet")
    assert run(*SLOW_READER, topology=str(tmp_path)).paths == ["/é|/b"]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"pages": "url,count\n/a,1\n"}, "pages.csv needs the columns page and words"),
        ({"pages": ""}, "pages.csv needs the columns"),
        ({"pages": "page,words\n/a,3.000\n"}, "gives '/a' '3.000' words"),
        ({"pages": "page,words\n/a,1\n/a,2\n"}, "two different word counts"),
        ({"links": "source,target\n/a,\n"}, "only one end: '/a'"),
        ({"links": "source,target\n/a,b,/c\n"}, "more cells than the header"),
        ({"pages": "page,words\n1,5\n", "links": "source,target\n1,2\n"}, "No page in the"),
        ({"encoding": "cp1252"}, "not UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(run_with, tables, message):
    with pytest.raises(SessionizerError, match=message):
        run_with(**tables)


def test_hits_outside_the_topology_are_counted(tmp_path, run):
    assert run(*SLOW_READER, words={"/b": 1}).summary["kept_outside_topology"] == 1
    empty = str(write_topology(tmp_path / "empty"))
    assert run(*SLOW_READER, topology=empty).summary["kept_outside_topology"] == 2
