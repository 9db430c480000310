"""The system programs Bookhall uses, and the command that installs each.

Standard library only: scripts/prepare.py imports this before anything is installed.
"""

import os
import shlex
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from core.errors import Refusal

MANAGERS = {
    "apt-get": ["apt-get", "install", "-y", "--no-install-recommends"],
    "dnf": ["dnf", "install", "-y"],
    "pacman": ["pacman", "-S", "--needed", "--noconfirm"],
    "brew": ["brew", "install"],
}
MYSQLD = "BOOKHALL_MYSQLD"


@dataclass(frozen=True)
class Program:
    title: str
    executables: tuple[str, ...]
    packages: dict[str, str]

    def find(self) -> str | None:
        # Servers are often in an sbin folder, off an ordinary user's PATH.
        path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"])
        found = (shutil.which(name, path=path) for name in self.executables)
        return next(filter(None, found), None)

    def require(self) -> str:
        if executable := self.find():
            return executable
        raise Refusal(how_to_install([self]))


def _packages(apt: str, dnf: str, pacman: str, brew: str) -> dict[str, str]:
    return {"apt-get": apt, "dnf": dnf, "pacman": pacman, "brew": brew}


# Debian's -core packages hold the programs without a system-wide service.
_MARIADB = _packages(
    "mariadb-server-core mariadb-client-core", "mariadb-server", "mariadb", "mariadb"
)

REDIS = Program(
    "Redis",
    ("redis-server", "valkey-server"),
    _packages("redis-server", "redis", "redis", "redis"),
)
MARIADB = Program("MariaDB", ("mariadbd",), _MARIADB)
MARIADB_INSTALLER = Program("MariaDB's installer", ("mariadb-install-db",), _MARIADB)
MARIADB_HEADERS = Program(
    "MariaDB's client headers",
    ("mariadb_config", "mysql_config"),
    _packages("libmariadb-dev", "mariadb-connector-c-devel", "mariadb-libs", "mariadb"),
)
COMPILER = Program("a C compiler", ("cc", "gcc"), _packages("gcc libc6-dev", "gcc", "gcc", "gcc"))
PKG_CONFIG = Program(
    "pkg-config", ("pkg-config",), _packages("pkg-config", "pkgconf", "pkgconf", "pkgconf")
)
CHROMIUM = Program(
    "Chromium",
    ("chromium", "chromium-browser", "google-chrome"),
    _packages("chromium", "chromium", "chromium", "chromium"),
)
EPUBCHECK = Program(
    "EPUBCheck", ("epubcheck",), _packages("epubcheck", "epubcheck", "epubcheck", "epubcheck")
)


def mysqld() -> str:
    """Oracle's server, which few systems package, so a setting names it."""
    if found := shutil.which(os.environ.get(MYSQLD, "")):
        return str(Path(found).absolute())
    raise Refusal(f"This home's database needs MySQL. Set {MYSQLD} to the path of its mysqld.")


def package_manager() -> str | None:
    return next((name for name in MANAGERS if shutil.which(name)), None)


def install_command(programs: Iterable[Program], manager: str) -> list[str]:
    packages = " ".join(program.packages[manager] for program in programs).split()
    return [*MANAGERS[manager], *dict.fromkeys(packages)]


def needs_sudo(manager: str) -> bool:
    return manager != "brew" and os.geteuid() != 0


def how_to_install(programs: list[Program]) -> str:
    titles = ", ".join(program.title for program in programs)
    manager = package_manager()
    if manager is None:
        return f"Bookhall needs {titles}. Install that with your system's package manager."
    command = ["sudo"] * needs_sudo(manager) + install_command(programs, manager)
    return f"Bookhall needs {titles}. To install:\n\n    {shlex.join(command)}\n"
