from typing import Any

from django.db.models.functions import Now


class DatabaseNow(Now):
    """The one clock that every machine of a run shares."""

    def as_mysql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        # Django's own asks for the server's local time, though it stores UTC.
        return self.as_sql(compiler, connection, template="UTC_TIMESTAMP(6)", **extra)
