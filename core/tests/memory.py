"""Runs a command and reports what it cost. It is killed if it takes far too much memory."""

import json
import subprocess
import sys
from typing import NamedTuple

MEGABYTE = 10**6

# A fresh interpreter, because a child's peak starts from the memory of the process that forks it.
# Limits on address space would count what Polars reserves and never touches.
_WATCHER = """
import contextlib, json, psutil, resource, subprocess, sys, time
began, command = time.monotonic(), psutil.Popen(sys.argv[2:], stdout=sys.stderr)
while command.poll() is None:
    with contextlib.suppress(psutil.Error):
        family = [command, *command.children(recursive=True)]
        if max(each.memory_info().rss for each in family) > int(sys.argv[1]):
            for each in family:
                each.kill()
    time.sleep(0.05)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
cpu, wall = used.ru_utime + used.ru_stime, time.monotonic() - began
print(json.dumps([command.returncode, peak, cpu, wall]))
"""


class Cost(NamedTuple):
    said: str
    status: int
    peak_bytes: int  # Of the largest process.
    cpu_seconds: float
    seconds: float


def run_capped(*command, cap=300 * MEGABYTE, **options):
    done = subprocess.run(
        [sys.executable, "-c", _WATCHER, str(cap), *map(str, command)],
        capture_output=True,
        text=True,
        **options,
    )
    return Cost(done.stderr, *json.loads(done.stdout))
