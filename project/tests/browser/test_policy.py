"""The staff's pages under the Content-Security-Policy. `open_browser` fails on a violation."""

from playwright.sync_api import expect

from project.tests import scenarios
from project.tests.browsing import use_session
from project.tests.sites import ON_THE_DEMO_SITE, eventually

pytestmark = ON_THE_DEMO_SITE


def links(page, selector):
    return page.locator(selector).evaluate_all("links => links.map(link => link.href)")


def test_the_admin_the_reports_and_the_api_docs_keep_to_it(site, open_browser):
    owner = open_browser()
    use_session(owner, site, site.call(scenarios.sign_in_an_owner, "policy-owner"))
    owner.goto("/admin/")
    listings = links(owner, "nav[aria-label='All pages'] th a")
    assert f"{site.url}/admin/shop/book/" in listings
    for listing in listings:
        assert owner.goto(listing).ok
        for page in links(owner, "#result_list tbody tr:first-child th a, .object-tools .addlink"):
            assert owner.goto(page).ok

    owner.goto("/analytics/")
    expect(owner.locator("[data-chart] .main-svg").first).to_be_visible()
    reports = links(owner, ".report-names a")
    assert any("/flows/" in report for report in reports)
    for report in reports:
        assert owner.goto(report).ok
        for chart in owner.locator("[data-chart]").all():
            expect(chart.locator(".main-svg").first).to_be_visible()

    owner.goto("/api/v1/docs")
    expect(owner.get_by_text("/api/v1/books").first).to_be_visible()


def test_a_script_written_into_a_page_is_refused_and_reported(open_browser, browser_errors):
    page = open_browser()
    page.goto("/")
    page.evaluate("""document.body.insertAdjacentHTML(
        "beforeend", `<button id="planted" onclick="document.title = 'ran'">Planted</button>`)""")
    page.locator("#planted").click()
    eventually(lambda: page.title() and browser_errors)
    assert "script-src" in browser_errors.pop()
    assert page.title() != "ran"
