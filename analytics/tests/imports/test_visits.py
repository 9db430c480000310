"""From files to the days that the reports read, through the real builder."""

import gzip

import pytest

from analytics.sessionizer.options import Options
from analytics.sessionizer.pipeline import run_locally
from analytics.tests.imports.helpers import import_and_build, stored, text
from analytics.tests.sessionizer.helpers import line
from analytics.tests.visits.helpers import trails

pytestmark = pytest.mark.usefixtures("db")

A, B, C, D, E = (line(f"/{name}", at) for at, name in enumerate("abcde"))
MIDNIGHT, DAY = 12 * 3600, 86400


def hits(site):
    return list(site.days.order_by("day").values_list("hits", flat=True))


@pytest.mark.main_flow
def test_four_lines_two_of_them_identical_and_two_appended_are_six_hits():
    assert hits(import_and_build([A, B, B, C])) == [4]
    assert hits(import_and_build([A, B, B, C, D, E])) == [6]


def test_a_log_that_grew_and_was_rotated_and_gzipped_counts_once():
    assert hits(import_and_build([A, B])) == [2]
    site = import_and_build(gzip.compress(text([A, B, C])), [D, E])
    assert (hits(site), trails(site)) == ([5], [(1, "/a /b /c /d /e")])


def test_a_truncated_copy_neither_adds_nor_takes_away():
    whole = text([A, B, C])
    assert hits(import_and_build(whole[:-20])) == [2]
    assert hits(import_and_build(whole)) == [3]
    assert hits(import_and_build(whole[:-20], [A])) == [3]


def test_a_log_that_was_emptied_in_place_and_written_on_keeps_its_earlier_hits():
    import_and_build([A, B, C])
    assert hits(import_and_build(b"\0" * len(text([A, B, C])) + text([D, E]))) == [5]


def test_a_late_file_rebuilds_the_visits_it_touches_and_no_others():
    site = import_and_build([line("/b", MIDNIGHT + 10, "/a"), line("/far", 9 * DAY)])
    assert trails(site) == [(2, "/b"), (10, "/far")]
    far = site.days.latest("day").version

    import_and_build([line("/a", MIDNIGHT - 10)])

    assert (hits(site), trails(site)) == ([2, 1], [(1, "/a /b"), (10, "/far")])
    assert site.days.latest("day").version == far


def test_a_kept_parameter_tells_pages_apart_in_later_imports_too():
    import_and_build([line("/?p=1&token=secret&utm_source=mail")], keep_query=["p"])
    later = [line("/?p=2", 5, "/?p=1&token=secret"), line("/?p=3", 10, "/?p=1")]
    site = import_and_build([*later, line("/z", 15, "https://other.example/?p=secret")])
    assert trails(site)[0][1].startswith("/?p=1 /?p=2 </?p=1 /?p=3")
    assert "secret" not in "".join(stored())


@pytest.mark.parametrize("order", [1, -1])
def test_lines_interleaved_across_two_imports_are_one_visit(order):
    for file in [[A, C], [B, D]][::order]:
        site = import_and_build(file)
    assert trails(site) == [(1, "/a /b /c /d")]


@pytest.mark.parametrize("name", ["blog-apache.log", "shop-nginx.log"])
def test_a_real_log_in_overlapping_parts_gives_what_the_sessionizer_does(
    name, shared_data, tmp_path
):
    log = shared_data / "logs" / name
    whole = log.read_bytes()
    import_and_build(whole[: len(whole) // 2], host="")
    site = import_and_build(gzip.compress(whole), host="")
    alone = run_locally(Options(logs=(str(log),), site=site.host, out=str(tmp_path / "alone")))
    assert (sum(hits(site)), len(trails(site))) == (alone["kept"], alone["visits"])
