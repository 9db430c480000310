import pytest

from project.tests.sites import Site


@pytest.fixture
def new_site(tmp_path):
    with Site(tmp_path) as site:
        yield site
