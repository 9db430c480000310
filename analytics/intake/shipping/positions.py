"""How far each generation of a log has been sent. A file is known by how it begins."""

import secrets
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path

from analytics.sessionizer.workspace import read_json, write_json
from core.errors import Refusal

HEAD_BYTES = 4096
MAX_KEPT = 1000


@dataclass
class Position:
    head: str = ""  # A digest of the first `head_bytes`.
    head_bytes: int = 0
    offset: int = 0  # Of no use in an archive, where `lines` are skipped instead.
    lines: int = 0
    directive: str = ""  # A W3C log's columns.
    # A rotated file that was there before the first run.
    is_passed_over: bool = False
    # The name under which Redis keeps its receipt for the last lines of this file.
    sender: str = field(default_factory=lambda: secrets.token_hex(8))

    def mark(self, head: bytes) -> None:
        self.head, self.head_bytes = sha256(head).hexdigest(), len(head)

    def fits(self, head: bytes) -> bool:
        return sha256(head[: self.head_bytes]).hexdigest() == self.head


class Positions:
    def __init__(self, file: Path) -> None:
        self._file = file
        self.is_first_run = not file.exists()
        try:
            self._known = [] if self.is_first_run else [Position(**p) for p in read_json(file)]
        except (ValueError, TypeError) as error:
            raise Refusal(
                f"{file} is damaged. Remove it to send the log from its start."
            ) from error

    def find(self, head: bytes) -> Position:
        """A new position, for a file that has not been met."""
        fitting = [position for position in self._known if position.fits(head)]
        return max(fitting, key=lambda position: position.head_bytes, default=Position())

    def save(self, *changed: Position) -> None:
        others = [known for known in self._known if all(known is not one for one in changed)]
        self._known = [*others, *changed][-MAX_KEPT:]
        write_json(self._file, [asdict(position) for position in self._known])
