import os
import time

from analytics.tests.visits.helpers import log, trails
from analytics.visits import services, tasks
from analytics.visits.builder import build_here

DAY = 86400


def age(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)
    return path


def test_old_lines_and_visits_go_and_their_totals_stay(own, settings):
    settings.RAW_DAYS = 30
    log(own, -20, "v", "/a")
    old = age(log(own, -10, "w", "/old"), 31)
    log(own, 10, "v", "/b", "/a")
    new = age(log(own, 20, "x", "/new"), 29)
    (own.logs / "background").mkdir()
    (background := own.logs / "background" / old.name).write_text("a line\n")
    age(background, 31)
    tasks.expire_raw_data()
    assert old.exists() and not background.exists()  # Its lines are not counted yet.

    build_here(own)
    tasks.expire_raw_data()
    assert new.exists() and not old.exists()
    log(own, -500, "late", "/late", origin="late")
    build_here(own)
    assert trails(own) == [(29, "/new")]
    assert list(own.days.order_by("day").values_list("hits", "has_visits")) == [
        (3, False),
        (1, True),
    ]
    assert (own.days.earliest("day").folder / "entries.parquet").exists()


def test_a_replaced_day_is_removed_once_no_report_can_be_reading_it(other):
    log(other, 10, "v", "/a")
    build_here(other)
    replaced = other.days.get().folder
    log(other, 20, "v", "/b", "/a")
    build_here(other)
    services.expire_site_data(other)
    services.expire_site_data(other)
    assert replaced.exists()
    age(replaced / "unused", 1)
    services.expire_site_data(other)
    assert not replaced.exists() and trails(other) == [(29, "/a /b")]


def test_the_totals_that_stay_hold_no_simulated_visit(own, settings):
    settings.RAW_DAYS = 30
    real = age(log(own, 10, "v", "/real"), 31)
    age(log(own, 20, "w", "/made-up", origin="simulated"), 31)
    for _hour in range(2):
        build_here(own)
        tasks.expire_raw_data()
    assert not real.exists()
    assert list(own.days.values_list("hits", "has_visits", "is_simulated")) == [(1, False, False)]
