import pytest
from django.db import connection
from playwright.sync_api import sync_playwright

from project.launcher.programs import CHROMIUM
from project.tests.sites import DATABASE, Site, external_servers

# The event reaches every document, where the console's wording is Chromium's to change.
REPORT_VIOLATIONS = """
document.addEventListener("securitypolicyviolation", (event) =>
  reportViolation(`${event.documentURI}: ${event.violatedDirective} refused ${event.blockedURI}`));
"""


@pytest.fixture
def new_site(tmp_path):
    """Has never been used, so its first command migrates."""
    with Site(tmp_path) as site:
        yield site


@pytest.fixture
def empty_site(tmp_path):
    with Site(tmp_path, database="sqlite") as site:
        yield site


@pytest.fixture
def migrated(db):
    """Settings that give a `Site` the tests' own empty database, which saves making another."""
    if connection.vendor == "sqlite":
        return {"DATABASE_URL": f"sqlite:///{connection.settings_dict['NAME']}"}
    return external_servers()


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The running demo. A module that uses it has the marks `ON_THE_DEMO_SITE`."""
    folder = tmp_path_factory.mktemp("demo")
    with Site(folder, database=DATABASE, BOOKHALL_WEB_PROCESSES="2") as site:
        yield site.up("--demo")


@pytest.fixture
def browser_errors():
    """Uncaught errors, and whatever the Content-Security-Policy refused. Any fails the test."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def has_bfcache():
    """Playwright turns the back-forward cache off. A test may parametrize this."""
    return False


@pytest.fixture
def open_browser(site, browser_errors, has_bfcache):
    with sync_playwright() as playwright:
        options = {"ignore_default_args": ["--disable-back-forward-cache"]} if has_bfcache else {}
        browser = playwright.chromium.launch(executable_path=CHROMIUM.require(), **options)

        def new_page(**options):
            context = browser.new_context(base_url=site.url, **options)
            context.on("weberror", lambda found: browser_errors.append(found.error))
            context.expose_function("reportViolation", lambda text: browser_errors.append(text))
            context.add_init_script(REPORT_VIOLATIONS)
            return context.new_page()

        yield new_page
        browser.close()
