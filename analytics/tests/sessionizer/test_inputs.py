import gzip
import io
import lzma
import os
import sys
import tarfile
import threading
from pathlib import Path

import pytest

from analytics.sessionizer import inputs
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats import registry
from analytics.sessionizer.inputs import resolve_options
from analytics.tests.sessionizer.helpers import SITE, line, write_log
from analytics.tests.sessionizer.samples import NGINX_FORMAT, Request, nginx_custom

ERROR_LINE = '2024/03/01 12:00:00 [error] 7#7: *1 open() "/srv/a" failed, client: 192.0.2.1'
TEXT = f"{line()}\n".encode()


def gather(*logs, **arguments):
    """The contents of each log by its name, and the notices."""
    notices = []
    arguments = {"logs": list(map(str, logs)), "site": SITE, **arguments}
    with resolve_options(arguments, notify=notices.append) as options:
        return {Path(log).name: Path(log).read_bytes() for log in options.logs}, notices


def pipe_in(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.fixture
def folder(tmp_path):
    logs = tmp_path / "logs [2024]"
    (logs / "old").mkdir(parents=True)
    (logs / "out").mkdir()
    for name in ("access.log", ".access.log.swp", "out/stale.log"):
        (logs / name).write_bytes(TEXT)
    (logs / "old/access.log.2.gz").write_bytes(gzip.compress(TEXT.replace(b"2024", b"2023")))
    (logs / "old/loop").symlink_to(logs)
    (logs / "dangling").symlink_to("gone")
    os.mkfifo(logs / "pipe")
    write_log(logs / "error.log", [ERROR_LINE])
    with tarfile.open(logs / "backup.tar.gz", "w:gz") as archive:
        archive.add(logs / "access.log", "access.log")
    return logs


def test_a_folder_gives_its_logs_and_a_notice_for_the_rest(folder):
    logs, [tar, errors] = gather(folder, out=str(folder / "out"))
    assert set(logs) == {"access.log", "access.log.2.gz"}
    assert "backup.tar.gz is a tar archive" in tar
    assert errors.startswith(f"Skipped: {folder}/error.log is not a log")


def test_a_glob_is_expanded_like_a_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    logs, notices = gather("*.log", "**/*.2.gz", "access.log")
    assert (set(logs), len(notices)) == ({"access.log", "access.log.2.gz"}, 1)


def test_a_file_that_is_named_has_to_be_a_log(folder, run_files):
    with pytest.raises(SessionizerError, match=r"error\.log is not a log"):
        run_files(folder / "access.log", folder / "error.log")


@pytest.mark.parametrize(
    ("given", "message"),
    [("*.xz", "No file matches"), ("err*", "no access log in err.* is not a log"), ("", "name")],
)
def test_finding_no_log_is_explained(folder, monkeypatch, given, message):
    monkeypatch.chdir(folder)
    with pytest.raises(SessionizerError, match=message):
        gather(given)


def test_a_cut_off_archive_in_a_folder_is_not_passed_over(folder):
    (folder / "access.log.3.gz").write_bytes(gzip.compress(TEXT)[:-12])
    with pytest.raises(SessionizerError, match="is cut off"):
        gather(folder)


def test_standard_input_is_kept_in_the_output_folder_for_the_run(tmp_path, monkeypatch):
    pipe_in(monkeypatch, TEXT)
    with resolve_options({"logs": ["-", "-"], "site": SITE}, out=str(tmp_path)) as options:
        [copy] = map(Path, options.logs)
        assert copy.read_bytes() == TEXT
        assert copy.is_relative_to(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_named_pipe_is_read_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "SPOOLED_BEFORE_CHECK", 20_000)
    monkeypatch.setattr(registry, "QUICK_SAMPLE_BYTES", 500)
    archive = lzma.compress(
        "".join(line(f"/{os.urandom(50).hex()}") + "\n" for _ in range(600)).encode()
    )
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[archive], daemon=True).start()
    assert list(gather(tmp_path / "pipe")[0].values()) == [archive]


def test_a_long_stream_of_something_else_is_refused_early(monkeypatch):
    pipe_in(monkeypatch, b"not a line of a log, and never will be\n" * 300_000)
    with pytest.raises(SessionizerError, match=r"^standard input is not a log"):
        gather("-")
    assert sys.stdin.buffer.tell() == inputs.SPOOLED_BEFORE_CHECK


def test_a_given_format_has_to_fit_some_file(tmp_path):
    usual = write_log(tmp_path / "usual.log", [line()])
    with pytest.raises(SessionizerError, match="fits no line"):
        gather(usual, log_format=NGINX_FORMAT)
    write_log(tmp_path / "custom.log", [nginx_custom(Request())])
    logs, [notice] = gather(tmp_path, log_format=NGINX_FORMAT)
    assert len(logs) == 2
    assert f"does not fit {usual}" in notice
