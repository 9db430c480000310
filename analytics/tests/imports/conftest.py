import pytest


@pytest.fixture(autouse=True)
def analytics_folder(settings, tmp_path):
    settings.ANALYTICS_FOLDER = tmp_path / "analytics"
    return settings.ANALYTICS_FOLDER
