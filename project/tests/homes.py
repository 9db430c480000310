"""Ready-made parts of a home, which tests copy. Making one takes ten seconds or more.

They are kept in `.pytest_cache` until a migration, a static file or a requirement changes.
"""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from core.files import locked
from core.text import digest
from project.home import ASSETS, WANTS_MYSQL

CACHE = ASSETS / ".pytest_cache" / "homes"
MIGRATIONS = "*/migrations/*.py"
COLLECT_STATIC = """
from django.conf import settings
from project.server.static_files import collect_static
collect_static(settings.HOME)
"""
# Each part's name in a home, the files that it is made from, and the settings that make it.
PARTS = {
    "bookhall.sqlite3": (MIGRATIONS, {}),
    "mysql": (MIGRATIONS, {WANTS_MYSQL: "1"}),
    "static": ("static/**/*.*", {}),
}


def copy_part(name, home):
    """Puts an empty, migrated database or the collected static files into the folder `home`."""
    source = _ready(name)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, home / name, dirs_exist_ok=True)
    else:
        shutil.copy(source, home)


@cache
def _ready(name):
    files = sorted([*ASSETS.glob(PARTS[name][0]), ASSETS / "requirements.txt"])
    state = [os.environ.get("BOOKHALL_MYSQLD"), *((f, f.stat().st_mtime_ns) for f in files)]
    part = CACHE / f"{name}-{digest(str(state))[:12]}" / name
    with locked(CACHE / f"{name}.lock"):
        if not part.exists():
            for outdated in CACHE.glob(f"{name}-*"):
                shutil.rmtree(outdated)
            _make(part)
    return part


def _make(part):
    home = part.parent / "home"
    env = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
    env |= {"BOOKHALL_HOME": str(home), **PARTS[part.name][1]}
    if part.name == "static":
        copy_part("bookhall.sqlite3", home)
    # Any command migrates a new home first.
    code = COLLECT_STATIC if part.name == "static" else "pass"
    program = Path(sys.executable).with_name("bookhall")
    subprocess.run([program, "shell", "-v0", "-c", code], env=env, check=True)
    (home / part.name).rename(part)
    shutil.rmtree(home)
