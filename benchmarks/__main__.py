"""Lists the benchmarks, or runs one. docs/benchmarks.md has their figures.

To add one, write a function with `harness.benchmark` in its feature's file, and list it here.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

import django

from benchmarks.harness import ROOT, Benchmark
from core.errors import Refusal

# Named as text, so that a run loads, and keeps in memory, only what its own subject needs.
BENCHMARKS = {
    "pages": ("pages.compare:pages", "Browse, book and cart under load, beside django-oscar"),
    "every-page": ("pages.compare:every_page", "Every page, admin list and API list, timed"),
    "memory": ("footprint:memory", "The whole site's memory, idle and at its largest jobs"),
    "search": ("search:search", "Tag expressions and search, beside SQL alone"),
    "search-quality": ("search_quality:quality", "Finding the book meant, beside other engines"),
    "autocomplete": ("search:autocomplete", "Suggestions as you type, beside a SQL query"),
    "counter": ("counter:counter", "A scan and a sale at the counter, beside a bare lookup"),
    "import-books": ("imports:catalogue", "Importing and exporting books, beside bare SQL"),
    "import-epub": ("imports:epub", "Importing a long EPUB, beside parsing it"),
    "import-likes": ("imports:likes", "Importing likes, beside bare SQL"),
    "import-library": ("imports:library", "Matching a member's library: accuracy and speed"),
    "margin": ("reading:margin", "A chapter with many comments and highlights"),
    "reading": ("reading:reading", "Serving a chapter, beside a bare view"),
    "shelves": ("shelves:shelves", "Reviews, shelves and the feed, with little data and much"),
    "recommendations": ("recommendations:speed", "Training and lists in a large community"),
    "books-quality": ("recommendations:books_quality", "NDCG@10 of books, beside baselines"),
    "people-quality": ("recommendations:people_quality", "NDCG@10 of people, beside baselines"),
    "people-scale": ("recommendations:people_scale", "Lists of people, with Redis empty or down"),
    "messages": ("messages:history", "The messenger's pages, as stored messages grow"),
    "live": ("messages:live", "Delivery to open streams, beside a commit and publish"),
    "counting": ("counting:counting", "Counting a view, a year's queries, and clearing keys"),
    "access-log": ("logs:access_log", "What logging costs a page, and the collector's rate"),
    "import-logs": ("logs:import_logs", "Importing a log, beside sessionizing it"),
    "sessionizer": ("sessionizer:speed", "Time and memory, beside DuckDB and GoAccess"),
    "sessionizer-formats": ("sessionizer:formats", "The same requests in each log format"),
    "sessionizer-scale": ("sessionizer:scale", "Time and memory with ten times the lines"),
    "sessionizer-celery": ("sessionizer:celery", "A run on Celery, beside local workers"),
    "sessionizer-accuracy": ("sessionizer:accuracy", "Each method's precision and recall"),
    "simulate": ("sessionizer:write_simulation", "Writes simulated readers' logs and true visits"),
    "crawler": ("crawler:crawler", "Memory to crawl a large site and load its topology"),
    "reports": ("reports:reports", "Opening each report, beside Polars"),
    "findings": ("reports:findings", "Opening findings and patterns, beside Polars"),
    "findings-accuracy": ("findings:accuracy", "Each kind of finding, on real walks"),
    "backups": ("backups:backups", "Backup and restore, beside a bare copy"),
    "faults": ("faults:faults", "Orders and messages while every process is killed"),
    "page-faults": ("pages.faults:page_faults", "Cached pages while Redis is killed and emptied"),
    "message-faults": ("faults:message_faults", "Messages while Redis and the web are killed"),
}


def load(name: str) -> Benchmark:
    """Django must be set up."""
    found: Benchmark = resolve_name(f"benchmarks.{BENCHMARKS[name][0]}")
    return found


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder, with Django set up on an empty home inside it. No server is started."""
    # No process may find the settings, or the servers, of a real shop.
    for name in list(os.environ):
        if name.startswith("BOOKHALL_") or name in ("DATABASE_URL", "REDIS_URL", "EMAIL_URL"):
            del os.environ[name]
    with TemporaryDirectory(prefix="bookhall-benchmark-") as folder:
        (home := Path(folder, "home")).mkdir()
        (home / "use-mysql").touch()
        os.environ.update(
            BOOKHALL_HOME=str(home),
            BOOKHALL_IGNORE_ENV_FILE="1",
            DJANGO_SETTINGS_MODULE="project.settings",
            PYTHONPATH=str(ROOT),
            NUMBA_CACHE_DIR="",  # Beside the code, or each run would time the compiler.
        )
        django.setup()
        yield Path(folder)


def run(name: str, arguments: list[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that servers are stopped.
    try:
        with scratch_folder() as folder:
            benchmark = load(name)
            options = benchmark.parse(f"python -m benchmarks {name}", arguments)
            with chdir(folder):
                return benchmark.run(**options)
    except Refusal as refusal:
        sys.exit(str(refusal))
    except KeyboardInterrupt:
        return 130


def run_all(arguments: list[str]) -> int:
    """Each has a process of its own, since Django can be set up only once."""
    failed = []
    for name in BENCHMARKS:
        print(f"\n## {name}", flush=True)
        if subprocess.run([sys.executable, "-m", "benchmarks", name, *arguments]).returncode:
            failed.append(name)
    print(f"\nFailed, or missed a target: {', '.join(failed) or 'none'}")
    return int(bool(failed))


def main(name: str = "--help", *arguments: str) -> int:
    if name == "all":
        return run_all(list(arguments))
    if name in BENCHMARKS:
        return run(name, list(arguments))
    if name not in ("-h", "--help"):
        sys.exit(f"There is no benchmark called {name}. `python -m benchmarks` lists them.")
    print("python -m benchmarks NAME [--small] [--help]\n")
    for each, (_function, summary) in BENCHMARKS.items():
        print(f"  {each:22}{summary}")
    print(f"  {'all':22}Each of these in turn")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
