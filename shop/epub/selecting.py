"""Which of an EPUB's pages are read online, and in what order."""

from django.utils.translation import gettext as _

from shop.epub.package import Package
from shop.epub.pages import Page, PageReader
from shop.epub.pictures import Picture
from shop.epub.remarks import Remarks
from shop.epub.trees import text_of


def pages_to_read(
    package: Package, spine: list[Page], reader: PageReader, cover: Picture | None, remarks: Remarks
) -> list[Page]:
    """Those outside the reading order come last, where they are never in the sample."""
    navigation = package.having("nav")
    kept = []
    for page in spine:
        if page is spine[0] and len(spine) > 1 and _shows_only(page, cover):
            remarks.add(_("The cover page is not a chapter"), page.path)
        elif navigation and page.path == navigation.path and not page.is_linear:
            remarks.add(_("The reader’s own contents take the place of"), page.path)
        else:
            kept.append(page)
    known = {page.path for page in spine} | {navigation.path if navigation else ""}
    others = {
        item.path: item
        for item in package.items.values()
        if item.is_page and item.path not in known and item.path in package.archive
    }
    for page in kept:  # It grows, since what is added may link to more.
        for path, _fragment in page.links.values():
            if path in others:
                kept.append(reader.read(others.pop(path), is_linear=False))
    for path in others:
        remarks.add(_("Left out, since neither the spine nor a link leads there"), path)
    if any(page.is_linear for page in kept):
        for page in kept:
            if not page.is_linear:
                remarks.add(_("Outside the reading order, so put at the end"), page.path)
    return sorted(kept, key=lambda page: not page.is_linear)


def _shows_only(page: Page, cover: Picture | None) -> bool:
    shown = [image.get("src") for image in page.body.iter("img")]
    is_cover = cover is not None and shown == [f"images/{cover.file.name}"]
    return is_cover and not text_of(page.body).strip()
