"""A home's private Redis and MariaDB. They listen on Unix sockets only."""

import fcntl
import os
import shutil
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from core.errors import Refusal
from core.files import locked, try_lock
from project.environment import positive, setting
from project.home import Home
from project.launcher import programs
from project.launcher.service import Service, gigabytes_of_memory, stop


class Server(Service):
    logs_to_file = True
    start_seconds = 300.0  # Recovery after a crash replays a log.
    stop_seconds = 60.0


class PrivateRedis(Server):
    def __init__(self, home: Home) -> None:
        super().__init__(home, "redis")
        self.data = home.path / "redis"

    def prepare(self) -> None:
        self.data.mkdir(mode=0o700, exist_ok=True)

    def command(self) -> list[str]:
        megabytes = setting("BOOKHALL_REDIS_MB", "1024", positive, "a whole number above 0")
        return [
            programs.REDIS.require(),
            *("--port", "0"),
            *("--unixsocket", str(self.home.redis_socket)),
            *("--dir", str(self.data)),
            *("--appendonly", "yes"),
            *("--save", ""),
            *("--maxmemory", f"{megabytes}mb"),
            # Any eviction policy would also evict sessions and chord state.
            *("--maxmemory-policy", "noeviction"),
            # A day's marks, left to expire, would otherwise be freed while every client waits.
            *("--lazyfree-lazy-expire", "yes"),
        ]

    def is_ready(self) -> bool:
        # On a full disk it answers MISCONF, and still serves reads. Waiting would not help.
        return _reply(self.home.redis_socket, b"PING\r\n").startswith((b"+PONG", b"-MISCONF"))


class PrivateMariaDB(Server):
    """Or Oracle's MySQL, in a home that was set up while BOOKHALL_MYSQLD named one."""

    environment = {"MALLOC_ARENA_MAX": "2"}  # Or each connection keeps the most that it has used.

    def __init__(self, home: Home) -> None:
        super().__init__(home, "mysql")
        self.data = home.path / "mysql"
        self.init_file = home.run / "mysql-init.sql"
        # A server that starts deletes the temporary tables of any other that shares its folder.
        self.shared_options = [f"--tmpdir={home.sockets}"]
        if os.geteuid() == 0:
            self.shared_options.append("--user=root")

    def prepare(self) -> None:
        # MySQL runs this file without the server's own character set.
        characters = "CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci"
        self.init_file.write_text(f"CREATE DATABASE IF NOT EXISTS bookhall {characters};\n")
        # MySQL does not start while this names a process, even a dead one not yet reaped.
        Path(f"{self.home.mysql_socket}.lock").unlink(missing_ok=True)
        if not self.data.exists():
            self._install()

    def _install(self) -> None:
        # Under another name until whole, so that an interrupted install is not taken for data.
        draft = self.home.path / "mysql-draft"
        shutil.rmtree(draft, ignore_errors=True)
        result = subprocess.run(
            [*self._installer(draft), *self.shared_options],
            cwd=self.home.path,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            raise Refusal(f"The database could not be set up:\n{result.stderr or result.stdout}")
        draft.rename(self.data)

    def _installer(self, draft: Path) -> list[str]:
        if self._is_oracles():
            return [
                programs.mysqld(),
                "--no-defaults",
                "--initialize-insecure",
                f"--datadir={draft}",
            ]
        return [
            programs.MARIADB_INSTALLER.require(),
            "--no-defaults",
            f"--datadir=./{draft.name}",  # Relative: the script trips on spaces in a path.
            "--auth-root-authentication-method=normal",
            "--skip-test-db",
            "--skip-name-resolve",
        ]

    def _is_oracles(self) -> bool:
        """Data that is there decides, since neither server can open the other's."""
        if self.data.exists():
            return (self.data / "mysql.ibd").exists()
        return bool(os.environ.get(programs.MYSQLD))

    def command(self) -> list[str]:
        default = "256" if gigabytes_of_memory() > 1 else "64"
        megabytes = setting("BOOKHALL_MYSQL_MB", default, positive, "a whole number above 0")
        if self._is_oracles():
            program = [programs.mysqld(), "--no-defaults", "--mysqlx=OFF", "--skip-log-bin"]
        else:
            program = [programs.MARIADB.require(), "--no-defaults"]
            program.append("--aria-pagecache-buffer-size=8M")
        return [
            *program,
            f"--datadir={self.data}",
            f"--socket={self.home.mysql_socket}",
            f"--init-file={self.init_file}",
            "--skip-networking",
            "--character-set-server=utf8mb4",
            "--collation-server=utf8mb4_unicode_ci",
            f"--innodb-buffer-pool-size={megabytes}M",
            "--innodb-buffer-pool-load-at-startup=OFF",  # It would fill with the last import.
            "--innodb-log-buffer-size=4M",
            "--key-buffer-size=1M",  # For MyISAM, which no table uses.
            "--max-connections=300",
            *self.shared_options,
        ]

    def is_ready(self) -> bool:
        return bool(_reply(self.home.mysql_socket))  # A MySQL server speaks first.


def _reply(path: Path, greeting: bytes = b"") -> bytes:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(1)
            connection.connect(str(path))
            connection.sendall(greeting)
            return connection.recv(256)
    except OSError:
        return b""


def ensure_running(home: Home, servers: Sequence[Server]) -> None:
    with locked(home.run / "servers.lock"):
        for server in servers:
            if not server.is_running():
                server.start()
        for server in servers:
            server.wait_until_ready()


@contextmanager
def private_servers(home: Home) -> Iterator[list[Server]]:
    """The servers this home needs, running. The last command to leave stops them."""
    redis, mysql = PrivateRedis(home), PrivateMariaDB(home)
    needed: list[Server] = []
    if home.has_private_redis:
        needed.append(redis)
    if home.has_private_mysql:
        needed.append(mysql)
    with (home.run / "servers.lease").open("a") as lease:
        try:
            fcntl.flock(lease, fcntl.LOCK_SH)
            ensure_running(home, needed)
            yield needed
        finally:
            with locked(home.run / "servers.lock"):
                # A web server that outlived a killed `up` is still serving from them.
                if try_lock(lease) and not Service(home, "web").is_running():
                    stop([redis, mysql])
                fcntl.flock(lease, fcntl.LOCK_UN)
