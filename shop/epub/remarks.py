from django.utils.translation import gettext as _

from core.text import tidy

NAMED = 8


class Remarks:
    """What an import left out or decided, grouped so that a thousand alike make one line."""

    def __init__(self) -> None:
        self._groups: dict[str, dict[str, None]] = {}

    def add(self, what: str, where: str) -> None:
        self._groups.setdefault(what, {})[tidy(where[:200])] = None

    def lines(self) -> list[str]:
        return [f"{what}: {_listed(list(places))}" for what, places in self._groups.items()]


def _listed(places: list[str]) -> str:
    more = len(places) - NAMED
    return "; ".join(places[:NAMED] + ([_("and %d more") % more] if more > 0 else []))
