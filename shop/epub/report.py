"""What the person who imported an EPUB is told."""

from django.db.models import Count, Sum
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from shop.epub.importing import Imported


def summary(imported: Imported) -> list[str]:
    book, tally = imported.edition.book, imported.tally
    totals = imported.edition.chapters.aggregate(count=Count("pk"), words=Sum("words"))
    named = {"title": book.title, "sku": book.sku}
    size = ngettext(
        "It has %(count)d chapter and %(words)s words.",
        "It has %(count)d chapters and %(words)s words.",
        totals["count"],
    ) % (totals | {"words": f"{totals['words']:,}"})
    if imported.is_new:
        lines = [_("Added “%(title)s”, with the SKU %(sku)s.") % named, size]
    else:
        changes = _(
            "Chapters: %(added)d added, %(changed)d changed, %(unchanged)d unchanged, "
            "%(removed)d removed."
        )
        lines = [_("Updated “%(title)s” (%(sku)s).") % named, changes % vars(tally), size]
    return [*lines, _sample(imported, totals["count"])]


def _sample(imported: Imported, chapters: int) -> str:
    free = imported.edition.free_chapters
    if free is None or free >= chapters:
        return _("Every chapter is free.")
    if not free:
        return _("No chapter is free.")
    return ngettext(
        "The first chapter, “%(last)s”, is free.",
        "The first %(count)d chapters are free, through “%(last)s”.",
        free,
    ) % {"count": free, "last": imported.edition.chapters.values_list("title")[free - 1][0]}
