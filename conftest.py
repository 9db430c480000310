"""Fixtures for every app's tests. They run on a real private MariaDB (or SQLite) and Redis."""

from pathlib import Path

import pytest
from django.apps import apps
from django.conf import settings as django_settings
from django.db import connection, connections
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from core.connection import redis
from project.launcher.servers import PrivateRedis, ensure_running, private_servers
from project.launcher.service import stop

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
hypothesis_settings.load_profile("seeded")

MADE_BY_MIGRATING = {"auth_permission", "django_content_type"}


@pytest.fixture(scope="session")
def servers():
    with private_servers(django_settings.HOME):
        yield


@pytest.fixture(scope="session")
def django_db_modify_db_settings(servers):
    """Makes pytest-django wait for the servers before it creates the database."""


def empty_stores():
    tables = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    with connection.constraint_checks_disabled(), connection.cursor() as cursor:
        for table in tables - MADE_BY_MIGRATING:
            cursor.execute(f"DELETE FROM {table}")
    redis().flushall()


@pytest.fixture
def db(django_db_setup, django_db_blocker):
    """An empty database and Redis, with real commits: locks and after-commit writes all run."""
    with django_db_blocker.unblock():
        empty_stores()
        yield
        connections.close_all()


@pytest.fixture
def stop_redis(db):
    """Call it to stop the real Redis. It returns a function that starts it again."""
    server = PrivateRedis(django_settings.HOME)

    def start_again():
        ensure_running(server.home, [server])

    def stop_now():
        stop([server])
        return start_again

    yield stop_now
    start_again()


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parent.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the public data sets are not at {folder}")
    return folder
