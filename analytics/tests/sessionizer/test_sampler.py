import pytest

from analytics.sessionizer import sampler
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.inputs import resolve_options
from analytics.sessionizer.options import UNKNOWN_SITE
from analytics.tests.sessionizer.helpers import SITE, line, write_log

SEARCHED = [
    line("/a", came_from="https://search.example/", client=f"192.0.2.{n}") for n in range(9)
]


@pytest.fixture
def site_of(tmp_path):
    def find(*lines):
        log, notices = write_log(tmp_path / "access.log", lines), []
        with resolve_options({"logs": [str(log)]}, notify=notices.append) as options:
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
    assert (
        site_of(*SEARCHED, line(page, user="ann"), line("/b", 1, page), line("/c", 2, page)) == SITE
    )


@pytest.mark.parametrize("lines", [[], [line(came_from=None)], [line()]])
def test_a_log_without_hosts_or_referrers_needs_no_site(site_of, lines):
    assert site_of(*lines) == UNKNOWN_SITE


def test_referrers_from_elsewhere_alone_are_only_candidates(site_of):
    with pytest.raises(SessionizerError, match=r"Give --site.*search\.example \(9\)"):
        site_of(*SEARCHED)


def test_two_sites_are_listed_even_if_one_comes_late(site_of, monkeypatch):
    monkeypatch.setattr(sampler, "SAMPLE_BYTES_PER_LOG", 4000)
    with pytest.raises(SessionizerError, match=r"Give --site.*shop\.example.*blog\.example"):
        site_of(*[f"{SITE} {line()}"] * 200, *[f"blog.example {line()}"] * 100)


WALK = [line(f"/{n}", n, f"/{n - 1}") for n in range(12)]


@pytest.mark.parametrize("host", ["127.0.1.1:80", "localhost:80", "web-01", "ip-1.ec2.internal"])
def test_the_servers_own_name_is_not_the_site(site_of, host):
    assert site_of(*(f"{host} {text}" for text in WALK), f"blog.example {line()}") == SITE


@pytest.mark.parametrize(("other", "times"), [("www.google.com", 3), ("forum.example", 1)])
def test_another_sites_home_page_is_not_taken_for_ours(site_of, other, times):
    with pytest.raises(SessionizerError, match="Give --site"):
        site_of(line("/"), *[line("/b", 50, f"https://{other}/")] * times)


@pytest.mark.parametrize(
    ("lines", "settings", "notice"),
    [
        (WALK, {}, None),
        (WALK, {"site": "shop.exmaple"}, f"referrers point to {SITE}"),
        ([f"blog.example {text}" for text in WALK], {}, "commonest host is blog.example"),
        ([f"web-01 {text}" for text in WALK], {}, None),
        ([f"203.0.113.{n} {line()}" for n in range(12)], {}, "more hosts than clients"),
        ([line(came_from="Mozilla/5.0", agent="-")] * 12, {}, "agent in the referrer's place"),
        ([line(client="10.0.0.2") + ' "203.0.113.9"'] * 12, {}, "--trusted-proxy 10.0.0.2"),
        ([line(client="10.0.0.2") + ' "-"'] * 12, {}, None),
        (
            [line(client="10.0.0.2") + ' "203.0.113.9"'] * 12,
            {"trusted_proxies": ["10.0.0.2"]},
            None,
        ),
    ],
)
def test_settings_that_the_lines_belie_bring_a_notice(tmp_path, lines, settings, notice):
    log, notices = write_log(tmp_path / "access.log", lines), []
    with resolve_options({"logs": [str(log)], "site": SITE, **settings}, notify=notices.append):
        assert [notice in said for said in notices] == [True] if notice else not notices
