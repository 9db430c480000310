from itertools import count

import pytest

from analytics.sessionizer import pipeline
from analytics.sessionizer.options import Options
from analytics.tests.sessionizer.helpers import SITE, Output, write_log, write_topology


@pytest.fixture
def run_files(tmp_path):
    numbers = count()

    def run(*logs, **settings):
        out = tmp_path / f"out-{next(numbers)}"
        settings = {"site": SITE, "method": "reading-time", "output_format": "csv", **settings}
        pipeline.run_locally(Options(logs=tuple(map(str, logs)), out=str(out), **settings))
        return Output(out)

    return run


@pytest.fixture
def run(tmp_path, run_files):
    def run_lines(*lines, words=None, links=(), **settings):
        if words or links:
            settings["topology"] = str(write_topology(tmp_path / "topology", words, links))
        return run_files(write_log(tmp_path / "access.log", lines), **settings)

    return run_lines
