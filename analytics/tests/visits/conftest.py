import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from analytics.sessionizer import pipeline
from analytics.sessionizer.options import Options
from analytics.tests.sessionizer.helpers import SITE, Output, line, write_log
from analytics.visits import chord as visits_chord
from analytics.visits.models import Site
from analytics.visits.run_folder import runs_folder


@pytest.fixture
def own(db, settings, tmp_path):
    settings.ANALYTICS_FOLDER = tmp_path / "analytics"
    return Site.own()


@pytest.fixture
def other(own):
    return Site.objects.create(host="blog.example")


@pytest.fixture(autouse=True)
def empty_work_folder():
    shutil.rmtree(runs_folder(), ignore_errors=True)


@pytest.fixture
def options(tmp_path):
    lines = [line(f"/{n % 7}", n, f"/{n % 3}", user=f"reader{n % 5}") for n in range(60)]
    log = write_log(tmp_path / "access.log", [*lines, "noise"])
    return Options(
        logs=(str(log),),
        site=SITE,
        out=str(tmp_path / "chord"),
        method="reading-time",
        output_format="csv",
        workers=2,
        split_bytes=3000,
    )


@pytest.fixture
def files_alone(options, tmp_path):
    pipeline.run_locally(replace(options, out=str(tmp_path / "alone"), workers=1))
    return Output(tmp_path / "alone").files


@pytest.fixture
def outbox(db, monkeypatch):
    """Holds back the tasks that are sent, so that a test can lose, repeat or reorder them."""
    held = []

    def chord(parts, callback):
        return SimpleNamespace(delay=lambda: held.extend([*parts, callback]))

    monkeypatch.setattr(visits_chord, "chord", chord)
    return held
