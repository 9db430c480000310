"""A real `up` on servers that are not its own, so that it sees none of their faults."""

import os
import signal
import time

import pytest
from django.db import connection, transaction
from django.utils import timezone

from accounts import mail
from accounts.models import Mail
from core.redis.client import redis
from project.celery import app
from project.launcher.servers import PrivateMariaDB, PrivateRedis, ensure_running
from project.tests.sites import Site, eventually, external_servers

pytestmark = pytest.mark.slow


@pytest.fixture
def outside_site(db, tmp_path):
    # On the tests' own Redis database, so that what a test writes is what the site reads.
    servers = external_servers()
    servers["REDIS_URL"] = servers["REDIS_URL"].replace("db=4", "db=0")
    with Site(tmp_path, **servers) as site:
        yield site.up()


def the_worker_sends_mail():
    mail.queue_mail(to="ann@example.org", subject="Hi", body="Hello", sender_name="Shop")
    eventually(lambda: not Mail.objects.filter(sent_at=None).exists())


def both_workers_answer():
    with app.connection() as broker:  # A pooled one may be to the Redis that was killed.
        eventually(lambda: len(app.control.ping(limit=2, connection=broker)) == 2)


def kill_and_start(server, meanwhile=lambda: None):
    server.kill()
    try:
        meanwhile()
    finally:
        ensure_running(server.home, [server])


def test_everything_recovers_unaided(outside_site, redis_fault, make_book, settings, drift):
    site = outside_site

    def found(tag):
        return site.get(f"/api/v1/books?tags={tag}").json()["count"]

    def processes():
        return [site.pid(name) for name in ("web", "worker", "short-worker", "beat", "collector")]

    first = processes()
    make_book("a", tags="sea")
    the_worker_sends_mail()
    assert found("sea") == 1
    kill_and_start(PrivateRedis(settings.HOME), meanwhile=lambda: make_book("b", tags="sea"))
    eventually(lambda: found("sea") == 2)
    the_worker_sends_mail()
    both_workers_answer()

    Mail.objects.update(sent_at=timezone.now() - 2 * mail.RETENTION)  # For the worker to delete.
    with transaction.atomic():  # The worker waits for this lock, and so is in the midst of a task.
        Mail.objects.update(error="locked")
        mail.send_due_mail.delay()
        eventually(lambda: redis().hlen("unacked"))
        kill_and_start(PrivateRedis(settings.HOME))
        eventually(lambda: site.said.count("Connection to broker lost") >= 4)
    the_worker_sends_mail()
    both_workers_answer()

    with redis_fault.full():
        assert found("sea") == 2
        time.sleep(2)  # The worker asks Redis for work every second.
    the_worker_sends_mail()

    kill_and_start(PrivateMariaDB(settings.HOME))
    connection.close()
    assert found("sea") == 2
    the_worker_sends_mail()
    assert processes() == first

    os.kill(site.pid("short-worker"), signal.SIGKILL)
    eventually(lambda: site.pid("short-worker") not in (*first, None))
    the_worker_sends_mail()
    assert drift() == []
    assert "Traceback" not in site.said
