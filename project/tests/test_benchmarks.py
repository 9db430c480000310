"""The benchmarks still fit the code. `python -m benchmarks all --small` runs every one."""

import subprocess
import sys

import pytest

from benchmarks.__main__ import BENCHMARKS, load, main
from benchmarks.harness import ROOT


@pytest.mark.parametrize("name", BENCHMARKS)
def test_each_benchmark_imports_and_has_small_sizes_for_its_own_options(name):
    benchmark = load(name)
    assert benchmark.small
    assert set(benchmark.small) <= set(benchmark.parse(name, []))


def test_the_command_lists_them_and_the_manual_names_them(capsys):
    assert main() == 0
    listed, page = capsys.readouterr().out, (ROOT / "docs/benchmarks.md").read_text()
    assert [name for name in BENCHMARKS if name not in listed or f"`{name}" not in page] == []


def test_an_option_overrides_its_small_size():
    options = load("search").parse("search", ["--books", "5", "7", "--small"])
    assert (options["books"], options["requests"]) == ([5, 7], 10)


@pytest.mark.slow
def test_a_small_benchmark_runs_on_its_throwaway_site():
    command = [sys.executable, "-m", "benchmarks", "reading", "--small"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "| buyer, anywhere |" in done.stdout
