"""Finds derived keys that disagree with SQL, and rebuilds them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from core.batches import batched
from core.derived import Derived
from core.keys import DECLARED

# A key lags SQL between a commit and its after-commit write; that is not drift.
SETTLING_SECONDS = 0.2


@dataclass
class Finding:
    pattern: str
    compared: int = 0
    drifted: list[str] = field(default_factory=list)


def repair(*, check_only: bool = False) -> Iterator[Finding]:
    """A key that does not exist is not drift: its next reader builds it."""
    for key in DECLARED.values():
        if isinstance(key, Derived):
            yield _repair_key(key, check_only)


def _repair_key(key: Derived[Any, Any], check_only: bool) -> Finding:
    finding = Finding(key.pattern)
    suspects = []
    for parts in batched(map(key.part, key.existing()), 200):
        finding.compared += len(parts)
        suspects += key.drifted(parts)
    if suspects:
        time.sleep(SETTLING_SECONDS)
    for parts in batched(suspects, 200):
        drifted = key.drifted(parts)
        finding.drifted += map(key.name, drifted)
        if drifted and not check_only:
            key.rebuild(drifted)
    return finding
