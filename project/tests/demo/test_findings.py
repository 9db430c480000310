import pytest

from analytics.tests.reports.conftest import export  # noqa: F401
from analytics.visits.models import Site
from project.demo.services import fill_empty_site
from project.demo.visitors import BACK_OUT_PAGE, DETOUR
from project.tests.demo.test_traffic import build

pytestmark = pytest.mark.slow


def test_the_findings_are_the_two_habits_planted_in_the_demo(collect_logs, export, client):  # noqa: F811
    fill_empty_site()
    build(Site.own())
    assert [row[0] for row in export("findings/", "back-outs")] == [BACK_OUT_PAGE]
    assert [tuple(row[:2]) for row in export("findings/", "missing-links")] == [DETOUR]
    assert DETOUR[1] not in client.get(DETOUR[0]).text
