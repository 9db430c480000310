"""Real Celery workers for a test, and ways to wait for them that cannot hang."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import analytics
from analytics.visits import chord

GIVE_UP_SECONDS = 120


class Worker:
    """In a process group of its own, so that it can be killed with all its children."""

    def __init__(self, *arguments, **environment):
        self._arguments, self._process = arguments, None
        self._environment = {"DJANGO_SETTINGS_MODULE": "project.settings", **environment}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def is_running(self):
        return self._process is not None

    def start(self):
        command = [sys.executable, "-m", "celery", "--app=project.celery", "--quiet", "worker"]
        self._process = subprocess.Popen(
            [*command, "--concurrency=2", "--without-mingle", "--without-gossip", *self._arguments],
            cwd=Path(analytics.__file__).parents[1],
            env=os.environ | {name: str(value) for name, value in self._environment.items()},
            start_new_session=True,
        )

    def kill(self):
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None


class FaultyWorker(Worker):
    """Loads `faults`, which files in its folder control."""

    def __init__(self, folder, **environment):
        include = "--include=analytics.tests.visits.faults"
        super().__init__(include, FAULTS_FOLDER=folder, **environment)
        self.folder = folder

    def start(self):
        (self.folder / "ready").unlink(missing_ok=True)
        super().start()
        until((self.folder / "ready").exists)

    def order(self, fault, *numbers):
        for number in numbers:
            (self.folder / f"{fault}-{number}").touch()

    def holders(self, number):
        return [int(file.name.split("-")[2]) for file in self.folder.glob(f"held-{number}-*")]

    def release(self):
        for file in self.folder.glob("*-*"):
            file.unlink()


def until(condition):
    deadline = time.monotonic() + GIVE_UP_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.02)
    return result


def wait(run, meanwhile=lambda: None):
    deadline = time.monotonic() + GIVE_UP_SECONDS

    def on_progress(*_):
        assert time.monotonic() < deadline, "the run hangs"
        meanwhile()

    return chord.wait_for_run(run, on_progress)


def deliver(outbox, until=None):
    """Run held tasks in this process, up to the given stage."""
    while outbox and outbox[0].args[1] != until:
        outbox.pop(0)()
