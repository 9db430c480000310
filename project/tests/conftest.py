import os

import pytest
from playwright.sync_api import sync_playwright

from project.launcher.programs import CHROMIUM
from project.tests.sites import Site


@pytest.fixture
def new_site(tmp_path):
    with Site(tmp_path) as site:
        yield site


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    database = [] if os.environ.get("TEST_DATABASE") == "sqlite" else ["--mysql"]
    with Site(tmp_path_factory.mktemp("browser")) as site:
        yield site.up("--demo", *database)


@pytest.fixture
def open_browser(site):
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM.require())

        def new_page(**options):
            page = browser.new_context(base_url=site.url, **options).new_page()
            page.on("pageerror", lambda error: errors.append(error))
            return page

        yield new_page
        browser.close()
    assert errors == []
