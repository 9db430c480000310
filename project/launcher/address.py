"""Where the web server listens."""

import errno
import socket
from dataclasses import dataclass

import psutil

from core.errors import Refusal

EVERY_INTERFACE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @property
    def local_host(self) -> str:
        return EVERY_INTERFACE.get(self.host, self.host)

    @property
    def url(self) -> str:
        return f"http://{_in_url(self.local_host)}:{self.port}"

    def host_names(self) -> list[str]:
        """The names by which a browser can reach this address, for ALLOWED_HOSTS."""
        if self.host not in EVERY_INTERFACE:
            return [_in_url(self.host)]
        addresses = [
            _in_url(found.address.partition("%")[0])
            for interface in psutil.net_if_addrs().values()
            for found in interface
            if found.family in (socket.AF_INET, socket.AF_INET6)
        ]
        return [self.host, socket.gethostname(), *addresses]

    def require_free(self) -> None:
        if not 1 <= self.port <= 65535:
            raise Refusal(f"There is no port {self.port}. Choose one from 1 to 65535.")
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind((self.host, self.port))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    raise Refusal(
                        f"Port {self.port} is in use by another program. "
                        "Stop that program, or choose another port with --port."
                    ) from error
                raise Refusal(
                    f"Cannot listen on {self.host}, port {self.port}: {error.strerror}."
                ) from error


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
