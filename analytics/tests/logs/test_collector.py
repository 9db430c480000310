import errno
import os
import subprocess
import sys

import pytest
from django.core.management import call_command

from analytics.logs import collector, queue
from analytics.logs.files import log_folder
from core.redis.client import redis
from project.tests.sites import eventually

pytestmark = pytest.mark.usefixtures("collect_logs")


class Killed(BaseException):
    pass


def line(number, stamp="01/Mar/2026:12:00:00 +0000"):
    return f'10.0.0.0 - v [{stamp}] "GET /{number} HTTP/1.1" 200 5 "-" "Firefox"\n'


def offer(numbers):
    lines = [line(number) for number in numbers]
    assert queue.offer("a.example", lines) == len(lines)
    return "".join(lines)


def daily_file(day="2026-03-01"):
    return log_folder("a.example") / f"{day}.log"


def interrupt_writing(monkeypatch, after_bytes, error):
    write = os.write

    def write_some(file, data):
        write(file, data[:after_bytes])
        raise error

    with monkeypatch.context() as patch, pytest.raises(type(error)):
        patch.setattr(os, "write", write_some)
        collector.drain()


def test_a_line_is_filed_under_its_site_and_local_day(settings, capsys):
    settings.TIME_ZONE = "Asia/Seoul"
    before, after = line(1, "01/Mar/2026:14:59:59 +0000"), line(2, "01/Mar/2026:11:30:00 -0330")
    queue.offer("WWW.A.example", [after, before, "no time", line(3, "31/Feb/2026:00:00:00 +0000")])
    call_command("collect_logs", once=True)
    assert (daily_file().read_text(), daily_file("2026-03-02").read_text()) == (before, after)
    assert queue.dropped() == 2 and "collected: 4" in capsys.readouterr().out


@pytest.mark.parametrize("host", ["..", "../x", "/background/x", "a b", "a" * 300])
def test_what_is_no_host_names_no_folder(host, settings):
    with pytest.raises(ValueError, match="not a host"):
        queue.offer(host, [line(1)])
    redis().rpush(queue.LINES.name(), f"{host.replace(' ', '*')} {line(1)}")
    collector.drain()
    assert not list(settings.ANALYTICS_FOLDER.parent.rglob("*.log")) and queue.dropped() == 1


@pytest.mark.parametrize("after_bytes", [0, 10, len(line(1)), 10_000])
def test_a_death_in_mid_write_neither_loses_nor_doubles(monkeypatch, after_bytes):
    expected = offer([1])
    collector.drain()
    expected += offer([1, 1, 2])
    interrupt_writing(monkeypatch, after_bytes, Killed())
    expected += offer([3])
    collector.drain()
    assert daily_file().read_text() == expected


def test_a_half_line_goes_even_if_redis_has_lost_its_batch(monkeypatch):
    offer([1, 2])
    interrupt_writing(monkeypatch, len(line(1)) + 9, Killed())
    redis().flushall()
    offer([3])
    collector.drain()
    assert daily_file().read_text() == line(1) + line(3)


def test_a_full_disk_leaves_the_lines_in_redis(monkeypatch):
    expected = offer([1, 2])
    interrupt_writing(monkeypatch, 10, OSError(errno.ENOSPC, "No space left on device"))
    assert daily_file().read_text() == ""
    collector.drain()
    assert daily_file().read_text() == expected


def test_a_full_redis_is_still_emptied():
    expected = offer([1, 2])
    limit = redis().config_get("maxmemory")["maxmemory"]
    redis().config_set("maxmemory", 1)
    try:
        collector.drain()
    finally:
        redis().config_set("maxmemory", limit)
    assert daily_file().read_text() == expected and queue.take() is None


def test_a_removed_file_is_begun_again():
    offer([1])
    collector.drain()
    daily_file().unlink()
    offer([2])
    collector.drain()
    assert daily_file().read_text() == line(2)


def test_two_collectors_one_of_them_killed_write_each_line_once(settings):
    settings.ANALYTICS_FOLDER = settings.HOME.path / "analytics"
    command = [sys.executable, "-m", "analytics.logs"]
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "project.settings"}
    killed, spared = (subprocess.Popen(command, env=environment) for _ in range(2))
    try:
        expected = offer([0])
        eventually(daily_file().exists)
        for batch in range(40):
            expected += offer(range(batch * 1000, (batch + 1) * 1000))
            if batch == 30:
                killed.kill()
        eventually(lambda: not redis().exists(queue.LINES.name()))
        spared.terminate()
        assert spared.wait(30) == 0
        assert daily_file().read_text().splitlines() == expected.splitlines()
    finally:
        for process in (killed, spared):
            process.kill()
            process.wait()
        daily_file().unlink(missing_ok=True)
        daily_file().parent.rmdir()
