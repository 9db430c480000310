"""The warnings that an import collects about what it left out or decided."""

from django.utils.translation import gettext as _

from core.text import tidy

MAX_LISTED = 8


class Remarks:
    """Groups remarks by their text, so that a thousand alike make one line."""

    def __init__(self) -> None:
        self._groups: dict[str, dict[str, None]] = {}

    def add(self, what: str, where: str) -> None:
        self._groups.setdefault(what, {})[tidy(where[:200])] = None

    def lines(self) -> list[str]:
        return [f"{what}: {_listed(list(places))}" for what, places in self._groups.items()]


def _listed(places: list[str]) -> str:
    more = len(places) - MAX_LISTED
    return "; ".join(places[:MAX_LISTED] + ([_("and %d more") % more] if more > 0 else []))
