"""Settings for the checks: a throwaway home, whatever the developer's environment names."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

_on_sqlite = os.environ.get("TEST_DATABASE") == "sqlite"
for _name in list(os.environ):
    if _name.startswith(("BOOKHALL_", "STRIPE_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL")):
        del os.environ[_name]

_home = Path(tempfile.mkdtemp(prefix="bookhall-test-"))
_creator = os.getpid()
atexit.register(lambda: os.getpid() == _creator and shutil.rmtree(_home, ignore_errors=True))
os.environ.update(BOOKHALL_HOME=str(_home), BOOKHALL_IGNORE_ENV_FILE="1")
os.environ["NUMBA_CACHE_DIR"] = ""  # Beside the code, so that it is compiled once for all runs.
if _mysqld := os.environ.get("TEST_MYSQLD"):
    os.environ["BOOKHALL_MYSQLD"] = _mysqld
if not _on_sqlite:
    (_home / "use-mysql").touch()

from project.settings import *  # noqa: E402, F403
from project.settings import STORAGES  # noqa: E402

STORAGES["staticfiles"] = {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}
ACCESS_LOG_THREAD = False
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
