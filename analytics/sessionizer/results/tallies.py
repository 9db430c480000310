"""What each part counted, for the summary."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from analytics.sessionizer.workspace import read_json, write_json

MAX_REJECTED_LISTED = 1000


@dataclass
class Tally:
    totals: Counter[str] = field(default_factory=Counter)
    filtered: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    # Line number within the split, reason and text.
    rejected_lines: list[tuple[int, str, str]] = field(default_factory=list)

    def save(self, path: Path) -> None:
        write_json(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        return cls(
            Counter(stored["totals"]),
            Counter(stored["filtered"]),
            Counter(stored["rejected"]),
            [(line, reason, text) for line, reason, text in stored["rejected_lines"]],
        )

    def add_counts(self, other: "Tally") -> None:
        self.totals += other.totals
        self.filtered += other.filtered
        self.rejected += other.rejected
