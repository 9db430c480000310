from analytics.sessionizer import pipeline
from analytics.sessionizer.options import Options
from analytics.tests.sessionizer.helpers import SITE, line, write_log


def test_an_earlier_runs_tables_go_and_other_files_stay(tmp_path):
    log, out = write_log(tmp_path / "access.log", [line()]), tmp_path / "out"
    out.mkdir()
    (out / "notes.csv").touch()
    for kind in ("csv", "parquet"):
        pipeline.run_locally(Options(logs=(str(log),), site=SITE, out=str(out), output_format=kind))
    assert [file.name for file in out.glob("*.csv")] == ["notes.csv"]
