"""Values that read one way on a page and another in a spreadsheet."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from django.utils import timezone
from django.utils.formats import date_format, number_format
from django.utils.html import escape, format_html
from django.utils.translation import gettext as _

from analytics.sessionizer.report import wording
from core.tables.writer import Cell


@dataclass(frozen=True)
class Shown:
    text: str
    value: Cell
    url: str = ""
    mark: str = ""  # A class that sets it apart.


Value = Shown | Cell


def share(part: int, whole: int) -> Shown:
    """A spreadsheet gets the fraction."""
    if not whole:
        return Shown("–", None)
    return Shown(wording.share(part, whole), round(Decimal(part) / whole, 4))


def change(now: float, before: float) -> Shown:
    if not before:
        return Shown(_("new") if now else "–", None)
    growth = now / before - 1
    text = f"{growth:+,.0%}".replace("-", "−") if abs(growth) > 0.005 else "0%"
    return Shown(text, round(Decimal(growth), 4))


def duration(seconds: float) -> Shown:
    return Shown(wording.duration(round(seconds)), round(seconds))


def page(name: str, url: str = "") -> Shown:
    return Shown(wording.page(name), name, url)


def marked(text: str, mark: str) -> Shown:
    return Shown(text, text, mark=mark)


def exported(value: Value) -> Cell:
    return value.value if isinstance(value, Shown) else value


def as_text(value: Value) -> str:
    if isinstance(value, Shown):
        return value.text
    if isinstance(value, datetime):
        local = timezone.localtime(value) if timezone.is_aware(value) else value
        return date_format(local, "j M Y, H:i")
    if isinstance(value, date):
        return date_format(value, "D j M Y")
    if isinstance(value, int):
        return str(value) if value < 1000 else number_format(value, force_grouping=True)
    return "–" if value is None else str(value)


def as_html(value: Value) -> str:
    if isinstance(value, Shown) and value.url:
        return format_html('<a href="{}">{}</a>', value.url, value.text)
    if isinstance(value, Shown) and value.mark:
        return format_html('<span class="status {}">{}</span>', value.mark, value.text)
    return escape(as_text(value))
