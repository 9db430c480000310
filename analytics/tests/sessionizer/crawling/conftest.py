import math
import ssl

import httpx
import pytest

from analytics.sessionizer.crawling import crawler
from analytics.sessionizer.crawling.options import CrawlOptions
from analytics.tests.sessionizer.crawling.helpers import Crawled, LocalSite


@pytest.fixture
def serve():
    sites = []

    def start(routes):
        sites.append(LocalSite(routes))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "topology"


@pytest.fixture
def crawl(serve, out):
    def run(site, start="/", **settings):
        site = serve(site) if isinstance(site, dict) else site
        options = CrawlOptions(url=site.url + start, out=out, **{"rate": math.inf, **settings})
        # Loading the trusted certificates would take longer than most of these crawls.
        transport = httpx.AsyncHTTPTransport(verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        return Crawled(site, crawler.crawl(options, transport=transport))

    return run
