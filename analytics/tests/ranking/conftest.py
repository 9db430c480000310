from analytics.tests.counters.conftest import at  # noqa: F401
