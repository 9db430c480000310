import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

import analytics
from analytics.sessionizer import SessionizerError, sessionize
from analytics.tests.sessionizer.helpers import NOON, SITE, line, write_log

SCRIPT = """
import os, sys
from analytics.sessionizer import sessionize
print("polars" in sys.modules)
print(sessionize(sys.argv[1], workers=2).paths["path"].to_list())
print(os.environ.get("POLARS_MAX_THREADS"))
"""


@pytest.fixture
def log(tmp_path):
    return write_log(tmp_path / "access.log", [line(), line("/b", 100, "/a"), "noise"])


def test_the_result_holds_the_summary_and_the_tables(log, tmp_path):
    result = sessionize(log, method="timeout", timeout=timedelta(seconds=90), workers=1)
    assert (result.summary["site"], result.summary["visits"]) == (SITE, 2)
    assert result.paths["path"].to_list() == ["/a", "/b"]
    assert result.visits["start"][0] == NOON
    assert result.rejected.rows() == [(str(log), 3, "unrecognised", "noise")]
    assert SITE in result.notices[0]
    assert list(tmp_path.iterdir()) == [log]


def test_the_files_are_kept_if_a_folder_is_named(log, tmp_path):
    result = sessionize([log], site=SITE, out=tmp_path / "[out]", exclude="/b", workers=1)
    assert result.paths["path"].to_list() == ["/a"]
    assert (tmp_path / "[out]" / "paths.parquet").exists()


@pytest.mark.parametrize(
    "mistake",
    [
        {"logs": []},
        {"logs": 7},
        {"site": 7},
        {"home": "index"},
        {"method": "best"},
        {"clean": None},
        {"timeout": -1},
        {"workers": 0},
        {"trusted_proxies": ["10.0.0.0/33"]},
        {"include": [None]},
    ],
    ids=str,
)
def test_a_bad_argument_is_named(log, mistake):
    with pytest.raises(SessionizerError, match=f"^{next(iter(mistake))}: "):
        sessionize(**{"logs": log, **mistake})


def test_a_script_needs_no_main_guard(log, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    environment = {"PYTHONPATH": str(Path(analytics.__file__).parents[1])}
    command = [sys.executable, tmp_path / "script.py", log]
    printed = subprocess.check_output(command, env=environment, text=True)
    assert printed.splitlines() == ["False", "['/a|/b']", "None"]
