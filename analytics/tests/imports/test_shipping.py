import gzip
import io
import shutil
import time
from types import SimpleNamespace

import pytest
from django.core.management import call_command

from analytics.imports import shipping
from analytics.logs import queue
from analytics.tests.imports.helpers import import_and_build, pages, text
from analytics.tests.sessionizer.helpers import SITE, line
from analytics.tests.sessionizer.samples import SERVERS, Request
from analytics.tests.visits.helpers import trails
from analytics.visits.models import Site
from core.errors import Refusal

pytestmark = pytest.mark.usefixtures("db")

LINES = [line(f"/{at}", at) for at in range(9)]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "access.log"


def append(file, content):
    with file.open("ab") as opened:
        opened.write(content if isinstance(content, bytes) else text(content))


def ship(log, *arguments, site=SITE):
    told = io.StringIO()
    call_command("ship_logs", str(log), f"--site={site}", *arguments, stdout=told, stderr=told)
    return told.getvalue()


def collect(site=SITE):
    lines = []
    while batch := queue.take():
        lines += [entry.decode().removeprefix(f"{site} ") for entry in batch.entries]
        batch.acknowledge(dropped=0)
    return lines


def instead_of_sleeping(monkeypatch, action):
    clock = SimpleNamespace(sleep=lambda _: action(), monotonic=time.monotonic)
    monkeypatch.setattr(shipping, "time", clock)


def test_a_second_run_sends_only_what_is_new_and_whole(log, django_assert_num_queries):
    whole = text([*LINES[:2], LINES[1], "x" * 200_000, *LINES[2:4]])
    append(log, whole[:-30])
    with django_assert_num_queries(0):
        assert "no line break yet" in ship(log)
    append(log, whole[-30:])
    ship(log)
    ship(log)
    assert pages(collect()) == ["/0", "/1", "/1", "/2", "/3"]


def renamed(log):
    log.rename(f"{log}.1")


def gzipped(log):
    log.with_name("access.log-20240301.gz").write_bytes(gzip.compress(log.read_bytes()))
    log.unlink()


def copied_and_truncated(log):
    shutil.copy(log, f"{log}.1")
    log.write_bytes(b"")


@pytest.mark.parametrize("rotate", [renamed, gzipped, copied_and_truncated])
def test_a_rotation_between_runs_sends_each_line_once(log, rotate):
    append(log.with_name("access.log.7"), [line("/before-the-first-run", -9)])
    append(log, LINES[:2])
    ship(log)
    append(log, LINES[2:4])
    rotate(log)
    append(log, LINES[3:])
    ship(log)
    ship(log)
    assert pages(collect()) == pages([*LINES, LINES[3]])


def test_following_keeps_up_with_a_server_that_still_writes_to_the_old_file(log, monkeypatch):
    append(log, LINES[:2])
    steps = [
        lambda: renamed(log),
        lambda: append(log, LINES[5:]),
        lambda: append(log.with_name("access.log.1"), LINES[2:5]),
    ]

    def next_step():
        if not steps:
            raise KeyboardInterrupt
        steps.pop(0)()

    instead_of_sleeping(monkeypatch, next_step)
    with pytest.raises(KeyboardInterrupt):
        ship(log, "--follow")
    assert pages(collect()) == pages(LINES)


def test_a_w3c_logs_columns_are_remembered(log):
    append(log, SERVERS["iis"].log([Request("/a")]))
    ship(log)
    append(log, [SERVERS["iis"].write(Request("/b"))])
    ship(log)
    assert pages(collect()) == ["/a", "/b"]


def test_this_sites_lines_are_masked_and_scrubbed_before_they_leave(log):
    secret = "/accounts/password/reset/key/1-secret/"
    append(log, [line(secret), line("/books/?q=a&t=secret", 1, secret), line("/api/v1/books", 2)])
    ship(log, site="")
    first, second = collect("")
    assert first.startswith("192.0.0.0 - ")
    assert "secret" not in first + second
    assert '"GET /books/?q=a HTTP/1.1" 200 - "https://localhost/accounts/' in second


def test_a_full_list_is_waited_for(log, monkeypatch):
    monkeypatch.setattr(queue, "MAX_LINES", 8)
    monkeypatch.setattr(shipping, "FULL_WARNING_SECONDS", 0)
    collected = []
    instead_of_sleeping(monkeypatch, lambda: collected.extend(collect()))
    append(log, LINES)
    assert "no collector" in ship(log)
    assert (pages(collected + collect()), queue.dropped()) == (pages(LINES), 0)


def test_a_run_stopped_within_a_batch_goes_on_from_there(log, monkeypatch):
    def stop():
        raise KeyboardInterrupt

    append(log, LINES)
    with monkeypatch.context() as patch:
        patch.setattr(queue, "MAX_LINES", 8)
        instead_of_sleeping(patch, stop)
        with pytest.raises(KeyboardInterrupt):
            ship(log)
    ship(log)
    assert pages(collect()) == pages(LINES)


def test_a_restart_of_redis_is_waited_for(log, monkeypatch, stop_redis):
    append(log, LINES)
    instead_of_sleeping(monkeypatch, stop_redis())
    assert "Redis does not take" in ship(log)
    assert pages(collect()) == pages(LINES)


def test_two_runs_cannot_send_one_log_at_once(log):
    with shipping.locked_positions(log, SITE), pytest.raises(Refusal, match="already sending"):
        ship(log)


def test_shipped_lines_reach_the_days_with_their_kept_parameters(log, collect_logs):
    append(log, [line("/?p=1"), line("/admin/", 1), line("/?p=2&key=secret", 2, "/?p=1")])
    ship(log, "--keep-query=p", "--exclude=/admin/")
    collect_logs()
    call_command("build_visits", stdout=io.StringIO())
    assert trails(Site.objects.get(host=SITE)) == [(1, "/?p=1 /?p=2")]


@pytest.mark.parametrize("sent_before", [0, 3])
def test_a_kill_just_as_redis_takes_a_batch_repeats_nothing(log, monkeypatch, sent_before):
    append(log, LINES[:sent_before])
    ship(log)
    append(log, LINES[sent_before:6])
    offer = queue.offer

    def offer_and_die(*arguments, **options):
        offer(*arguments, **options)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(queue, "offer", offer_and_die)
        ship(log)
    append(log, LINES[6:])
    ship(log)
    assert pages(collect()) == [f"/{at}" for at in range(9)]


def test_a_line_that_is_shipped_and_imported_counts_once(log, collect_logs):
    append(log, [LINES[0], LINES[1], LINES[1], LINES[2]])
    ship(log)
    collect_logs()
    site = import_and_build([LINES[1], LINES[1], LINES[2], LINES[3]])
    assert (trails(site), site.days.get().hits) == ([(1, "/0 /1 /2 /3")], 5)
