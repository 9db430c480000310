import os
import socket
import time

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from analytics.logs import queue
from core.db import execute
from core.errors import Refusal
from core.redis.client import redis
from project import doctor
from project.backups import backup
from project.doctor import Level


def problems(check):
    return " ".join(f"{v.found} {v.remedy}" for v in check() if v.level is Level.PROBLEM)


@pytest.mark.parametrize(
    ("option", "value", "remedy"),
    [
        ("maxmemory-policy", "allkeys-lru", "Set maxmemory-policy noeviction"),
        ("maxmemory", "500kb", "Raise BOOKHALL_REDIS_MB"),
        ("appendonly", "no", "Set appendonly yes"),
    ],
)
def test_a_redis_that_would_lose_data(db, option, value, remedy):
    assert problems(doctor.check_redis) == ""
    usual = redis().config_get(option)[option]
    redis().config_set(option, value)
    try:
        assert remedy in problems(doctor.check_redis)
    finally:
        redis().config_set(option, usual)


def test_a_database_that_would_lose_orders(db):
    assert problems(doctor.check_database) == ""
    execute("SET GLOBAL innodb_flush_log_at_trx_commit = 2")
    try:
        assert "power cut" in problems(doctor.check_database)
    finally:
        execute("SET GLOBAL innodb_flush_log_at_trx_commit = 1")


def test_a_database_that_a_later_version_migrated(db):
    recorder = MigrationRecorder(connection)
    recorder.record_applied("shop", "9999_from_the_future")
    try:
        assert "Upgrade this machine" in problems(doctor.check_database)
    finally:
        recorder.record_unapplied("shop", "9999_from_the_future")


def test_missing_processes(db, monkeypatch):
    monkeypatch.setenv("REDIS_URL", "named, so the processes may be anywhere")
    monkeypatch.setattr(doctor, "ANSWER_SECONDS", 0.1)
    redis().rpush(queue.LINES.name(), *["line"] * (doctor.BACKLOG_LINES + 1))
    found = problems(doctor.check_processes)
    assert "for the queue short" in found and "for the queue celery" in found
    assert "No scheduled job" in found and "lines are waiting" in found


def test_a_mail_server_that_is_not_there(db, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        settings.EMAIL_HOST, settings.EMAIL_PORT = unopened.getsockname()
        assert "Correct EMAIL_URL" in problems(doctor.check_mail)


def test_debug_pages(db, settings):
    assert problems(doctor.check_safety) == ""
    settings.DEBUG = True
    assert "BOOKHALL_DEBUG" in problems(doctor.check_safety)


@pytest.mark.slow
def test_a_new_home_is_examined_and_not_migrated(new_site):
    for _ in range(2):
        result = new_site.run("doctor")
        assert result.returncode == 0 and "migrations are waiting" in result.stdout
    assert new_site.processes() == []


@pytest.mark.slow
def test_each_absent_server_is_named_once(new_site):
    result = new_site.run(
        "doctor",
        DATABASE_URL="mysql://shop:hunter2@%2Fabsent.sock/shop",
        REDIS_URL=f"unix://{new_site.folder}/absent.sock",
    )
    assert (result.returncode, result.stderr) == (1, "Problems found: 2.\n")
    assert "correct DATABASE_URL" in result.stdout and "correct REDIS_URL" in result.stdout
    assert "hunter2" not in result.stdout


def test_a_test_key_at_an_https_address(db, settings):
    settings.STRIPE_SECRET_KEY = "sk_test_123"
    assert "test key" not in problems(doctor.check_safety)
    settings.SITE_URL = "https://shop.example"
    assert "test key" in problems(doctor.check_safety)
    settings.STRIPE_SECRET_KEY = "sk_live_test_123"
    assert "test key" not in problems(doctor.check_safety)


def test_the_last_backups_age_is_shown_here_and_on_the_first_screen(staff_client, tmp_path):
    backup.last_backup_file().unlink(missing_ok=True)
    assert "No backup is on record" in staff_client.get("/admin/").text
    with pytest.raises(Refusal):
        call_command("backup", tmp_path / "absent" / "shop.tar.gz")
    assert backup.last_backup_at() is None
    call_command("backup", tmp_path / "shop.tar.gz")
    assert problems(doctor.check_backups) == ""
    assert "The last backup is 0\xa0minutes old" in staff_client.get("/admin/").text
    os.utime(backup.last_backup_file(), (time.time() - 3 * 86400,) * 2)
    assert "3\xa0days old" in problems(doctor.check_backups)
    assert "3\xa0days old</h2>" in staff_client.get("/admin/").text
