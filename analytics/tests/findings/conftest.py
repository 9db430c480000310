from datetime import date

import pytest

from analytics.findings.sample import draw_sample
from analytics.tests.reports.conftest import export, own, today  # noqa: F401
from analytics.tests.visits.helpers import add_day
from analytics.visits.models import Site


@pytest.fixture
def other(own):  # noqa: F811
    return Site.objects.create(host="other.example")


@pytest.fixture
def without_summaries(monkeypatch):
    """Mining reads only single visits, and a day is stored much faster without its totals."""
    monkeypatch.setattr("analytics.visits.days.summarise", lambda *_: {})


@pytest.fixture
def sample_of(own, without_summaries):  # noqa: F811
    def make(trails, site=own):
        add_day(site, date(2025, 3, 1), trails)
        return draw_sample(site, list(site.days.all()), 10**6)

    return make
