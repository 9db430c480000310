"""What the person who imported an EPUB is told."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from shop.epub.importing import Imported


def summary(imported: Imported) -> list[str]:
    book = imported.edition.book
    said = (
        _("Added “%(title)s”, with the SKU %(sku)s.")
        if imported.is_new
        else _("Updated “%(title)s” (%(sku)s).")
    )
    return [said % {"title": book.title, "sku": book.sku}, *details(imported)]


def details(imported: Imported) -> list[str]:
    chapters = imported.chapters
    size = ngettext(
        "It has %(count)d chapter and %(words)s words.",
        "It has %(count)d chapters and %(words)s words.",
        len(chapters),
    ) % {"count": len(chapters), "words": f"{sum(each.words for each in chapters):,}"}
    changes = _(
        "Chapters: %(added)d added, %(changed)d changed, %(unchanged)d unchanged, "
        "%(removed)d removed."
    )
    return [*([] if imported.is_new else [changes % vars(imported.tally)]), size, _sample(imported)]


def _sample(imported: Imported) -> str:
    free = imported.edition.free_chapters
    if free is None or free >= len(imported.chapters):
        return _("Every chapter is free.")
    if not free:
        return _("No chapter is free.")
    return ngettext(
        "The first chapter, “%(last)s”, is free.",
        "The first %(count)d chapters are free, through “%(last)s”.",
        free,
    ) % {"count": free, "last": imported.chapters[free - 1].title}
