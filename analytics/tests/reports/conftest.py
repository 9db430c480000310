import csv
import io

import pytest
from django.utils import timezone

from analytics.visits.models import Site


@pytest.fixture
def own(db, settings, tmp_path):
    settings.ANALYTICS_FOLDER = tmp_path
    return Site.own()


@pytest.fixture
def today():
    return timezone.localdate()


@pytest.fixture
def export(staff_client):
    """export("entries/", "exits") gives the rows under the header of a report's CSV."""

    def rows(report, table, **query):
        response = staff_client.get(f"/analytics/{report}", {"export": table, **query})
        assert response.status_code == 200
        return list(csv.reader(io.StringIO(response.getvalue().decode("utf-8-sig"))))[1:]

    return rows
