"""Runs every check, and changes nothing. One that cannot reach a server does not stop the rest."""

from collections.abc import Iterator
from contextlib import ExitStack

import kombu.exceptions
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connections
from redis import RedisError

from core.errors import Refusal
from project.doctor import going_live, processes, stores
from project.doctor.verdicts import Verdict, problem
from project.launcher.servers import private_servers

CHECKS = {
    "Folders": stores.folders,
    "Database": stores.database,
    "Redis": stores.redis_server,
    "Backups": stores.backups,
    "Processes": processes.processes,
    "Mail": going_live.mail_server,
    "Safety": going_live.safety,
}
REMEDIES = {
    "The database": "Start the server, or correct DATABASE_URL.",
    "Redis": "Start the server, or correct REDIS_URL.",
}


def examine() -> Iterator[tuple[str, Verdict]]:
    with ExitStack() as stack:
        try:
            stack.enter_context(private_servers(settings.HOME))
        except Refusal as refusal:
            yield "Servers", problem("A private server does not start.", str(refusal).strip())
        stack.callback(connections.close_all)
        away: set[str] = set()
        for topic, check in CHECKS.items():
            try:
                for verdict in check():
                    yield topic, verdict
            except (DatabaseError, RedisError, kombu.exceptions.OperationalError) as error:
                server = "The database" if isinstance(error, DatabaseError) else "Redis"
                if server not in away:
                    yield topic, problem(f"{server} cannot be used: {error}", REMEDIES[server])
                away.add(server)
            except OSError as error:
                yield topic, problem(f"Not checked: {error}", "See Folders above.")
