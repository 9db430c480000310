"""Installs whatever `scripts/run` or `scripts/test` lacks. Standard library only."""

import os
import shlex
import shutil
import site
import subprocess
import sys
import sysconfig
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from core.errors import Refusal  # noqa: E402
from core.text import digest  # noqa: E402
from project.launcher import programs  # noqa: E402
from project.launcher.programs import Program  # noqa: E402

VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
MARIADB_SERVER = [programs.MARIADB, programs.MARIADB_INSTALLER]
DRIVER_BUILD = [programs.MARIADB_HEADERS, programs.COMPILER, programs.PKG_CONFIG]


def prepare(purpose: str, options: list[str]) -> None:
    make_venv()
    pip_install("Bookhall's Python packages", "base", "--editable", str(ROOT))
    if purpose == "test":
        needed, needs_driver = [programs.REDIS, *MARIADB_SERVER, programs.CHROMIUM], True
        # Other systems may have no package of it, and then its test is skipped.
        needed += [programs.EPUBCHECK] * (programs.package_manager() == "apt-get")
    else:
        needed, needs_driver = needs_of_home(options)
    if needs_driver and not is_installed("mysql"):
        needed += DRIVER_BUILD
    install_programs([program for program in needed if not program.find()])
    if needs_driver:
        install_python_headers()
        pip_install("the MySQL driver", "mysql", "mysqlclient")
    if purpose == "test":
        pip_install("the checking tools", "dev", "-r", str(ROOT / "requirements-dev.txt"))


def needs_of_home(options: list[str]) -> tuple[list[Program], bool]:
    """Asks the product, which also reads `.env` files, with the packages just installed."""
    site.addsitedir(sysconfig.get_path("purelib", "venv", {"base": str(VENV)}))
    homes = import_module("project.home")
    home = homes.Home.find()
    if "--mysql" in options:
        os.environ[homes.WANTS_MYSQL] = "1"
    needed = [programs.REDIS] * home.has_private_redis + MARIADB_SERVER * home.has_private_mysql
    return needed, home.needs_mysql_driver


def make_venv() -> None:
    if PYTHON.exists() and (VENV / "bin" / "pip").exists():
        return
    if not find_spec("ensurepip"):
        install_programs([part_of_python("venv")])
    say("Making .venv")
    run([sys.executable, "-m", "venv", str(VENV)])


def install_python_headers() -> None:
    if not is_installed("mysql") and not Path(sysconfig.get_path("include"), "Python.h").exists():
        install_programs([part_of_python("dev")])


def part_of_python(part: str) -> Program:
    """Debian and Fedora package these apart from the interpreter."""
    name = f"python{sysconfig.get_python_version()}"
    packages = {"apt-get": f"{name}-{part}", "dnf": "python3-devel"}
    return Program(
        f"Python's {part} files", (), dict.fromkeys(programs.MANAGERS, "python") | packages
    )


def fingerprint() -> str:
    files = ("pyproject.toml", "requirements.txt", "requirements-dev.txt")
    return digest(str([ROOT, *((ROOT / name).read_text() for name in files)]))


def is_installed(group: str) -> bool:
    stamp = VENV / f"installed-{group}"
    return stamp.exists() and stamp.read_text() == fingerprint()


def pip_install(title: str, group: str, *what: str) -> None:
    if not is_installed(group):
        say(f"Installing {title} into .venv")
        pins = ["--constraint", str(ROOT / "requirements.txt")]
        run(
            [str(PYTHON), "-m", "pip", "install", "-q", "--disable-pip-version-check", *pins, *what]
        )
        (VENV / f"installed-{group}").write_text(fingerprint())


def install_programs(missing: list[Program]) -> None:
    if not missing:
        return
    manager = programs.package_manager()
    if manager is None or (programs.needs_sudo(manager) and not has_sudo_without_asking()):
        raise Refusal(programs.how_to_install(missing) + "\nThen run this script again.")
    sudo = ["sudo", "-n"] if programs.needs_sudo(manager) else []
    command = sudo + programs.install_command(missing, manager)
    say(f"Installing {', '.join(program.title for program in missing)}: {shlex.join(command)}")
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    if manager == "apt-get":
        # One broken source fails the update, though the install may well succeed.
        subprocess.run([*sudo, "apt-get", "update", "-qq"], check=False)
    run(command)


def has_sudo_without_asking() -> bool:
    if not shutil.which("sudo"):
        return False
    return subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode == 0


def run(command: list[str]) -> None:
    """Quiet unless it fails."""
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if result.returncode:
        output = result.stdout.decode(errors="replace")
        raise Refusal(f"{output}\nThis command failed: {shlex.join(command)}")


def say(line: str) -> None:
    print(line, flush=True)


if __name__ == "__main__":
    try:
        prepare(sys.argv[1], sys.argv[2:])
    except Refusal as refusal:
        sys.exit(str(refusal))
    except KeyboardInterrupt:
        sys.exit(130)
