import pytest

from analytics.sessionizer import site_finding
from analytics.sessionizer.arguments import options_from
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import UNKNOWN_SITE
from analytics.tests.sessionizer.logs import SITE, line, write_log

SEARCHED = [
    line("/a", came_from="https://search.example/", client=f"192.0.2.{n}") for n in range(9)
]


@pytest.fixture
def site_of(tmp_path):
    def find(*lines):
        log, notices = write_log(tmp_path / "access.log", lines), []
        with options_from({"logs": [str(log)]}, notify=notices.append) as options:
            assert ("none needed" if options.site == UNKNOWN_SITE else options.site) in notices[0]
            return options.site

    return find


def test_the_host_that_lines_name_is_the_site(site_of):
    hosts = ["WWW.shop.example:443", "shop.example", "192.0.2.80", "localhost"]
    scanned = f"blog.example {line(status=404)}"
    assert site_of(*(f"{host} {line()}" for host in hosts), scanned) == SITE


def test_whole_urls_name_the_site_only_where_they_are_usual(site_of):
    assert site_of(line(f"http://{SITE}/a")) == SITE
    assert site_of(line("http://probe.example/"), line(), line("/b", 1, "/a")) == SITE


@pytest.mark.parametrize("page", ["/", "/shelf"])
def test_a_search_engine_is_not_taken_for_the_site(site_of, page):
    assert site_of(*SEARCHED, line(page, user="ann"), line("/b", 1, page)) == SITE


@pytest.mark.parametrize("lines", [[], [line(came_from=None)], [line()]])
def test_a_log_without_hosts_or_referrers_needs_no_site(site_of, lines):
    assert site_of(*lines) == UNKNOWN_SITE


def test_referrers_from_elsewhere_alone_are_only_candidates(site_of):
    with pytest.raises(SessionizerError, match=r"Give --site.*search\.example \(9\)"):
        site_of(*SEARCHED)


def test_two_sites_are_listed_even_if_one_comes_late(site_of, monkeypatch):
    monkeypatch.setattr(site_finding, "SAMPLE_BYTES_PER_LOG", 4000)
    with pytest.raises(SessionizerError, match=r"Give --site.*shop\.example.*blog\.example"):
        site_of(*[f"{SITE} {line()}"] * 200, *[f"blog.example {line()}"] * 100)
