import gzip
import subprocess
import sys
from pathlib import Path

import pytest

import analytics
from analytics.sessionizer.cli import main
from analytics.tests.sessionizer.logs import SITE, Output, line, write_log


def sessionize(log, out, *more):
    return main([str(log), "--site", SITE, "--out", str(out), "--workers", "1", *more])


def test_a_run_prints_its_summary_and_no_progress_bar(tmp_path, capsys):
    log = write_log(tmp_path / "access.log", [line(), line("/a.css"), "noise"])
    assert sessionize(log, tmp_path / "out", "--site", "https://WWW.shop.example/") == 0
    printed = capsys.readouterr()
    assert "1   filtered (asset 1)\n1   rejected (unrecognised 1)\n" in printed.out
    assert printed.err == ""
    assert Output(tmp_path / "out").summary["site"] == SITE


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (None, "No such file"),
        (b"title,author\nEmma,Austen\n", "is not a log"),
        (bytes(range(256)) * 50, "is not a log"),
        (line().encode("utf-16"), "UTF-16"),
        (gzip.compress(line().encode("utf-16")), "is not a log"),
        (f"{line()}\r{line()}\r".encode(), "CR alone"),
        (b"PK\x03\x04", "zip archive"),
        (b"\x1f\x8b" + bytes(30), "damaged archive"),
    ],
    ids=range(8),
)
def test_a_bad_file_gets_one_message(tmp_path, capsys, contents, message):
    if contents:
        (tmp_path / "input").write_bytes(contents)
    assert sessionize(tmp_path / "input", tmp_path / "out") == 1
    [said] = capsys.readouterr().err.splitlines()
    assert message in said
    assert str(tmp_path / "input") in said


def test_a_fault_in_a_worker_process_gets_one_message(tmp_path, capfd):
    assert sessionize(tmp_path, tmp_path / "out", "--workers", "2") == 1
    [said] = capfd.readouterr().err.splitlines()
    assert "not a regular file" in said


def test_an_output_folder_that_cannot_be_made_is_explained(tmp_path, capsys):
    log = write_log(tmp_path / "access.log", [line()])
    assert sessionize(log, log) == 1
    assert "Cannot make the folder" in capsys.readouterr().err


@pytest.mark.parametrize("mistake", [("--workers", "0"), ("--site", " "), ("--home", "index")])
def test_a_bad_argument_is_named(tmp_path, capsys, mistake):
    with pytest.raises(SystemExit):
        sessionize("access.log", tmp_path, *mistake)
    assert f"argument {mistake[0]}:" in capsys.readouterr().err


def test_the_command_line_loads_neither_polars_nor_django():
    check = "import sys, analytics.sessionizer.cli; print({'polars', 'django'} & set(sys.modules))"
    root = Path(analytics.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", check], cwd=root) == b"set()\n"
