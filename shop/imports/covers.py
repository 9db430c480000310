"""Fetches the covers that an import named by URL, once the owner agrees. None is replaced."""

import time

from django.db.models import F, QuerySet

from core import images
from core.db import atomic_write
from core.downloads import download
from core.errors import Invalid
from core.jobs import JobStatus
from shop.catalogue.models import Edition
from shop.catalogue.services import set_cover, set_edition_cover
from shop.catalogue.stock import lock_editions
from shop.imports.models import BookImport, CoverFetch, CoverLink

MAX_BYTES = 15 * 2**20
PER_SECOND = 4
# After this long it goes to the back of the queue, so that another import need not wait for hours.
TURN_SECONDS = 15


def lacks_cover(edition: Edition) -> bool:
    """A book's first picture is its cover. Another edition may have one of its own."""
    return not edition.book.cover or not (edition.cover or edition.sku == edition.book.sku)


def waiting_links(job: BookImport) -> QuerySet[CoverLink]:
    return job.covers.filter(picture="", error="")


@atomic_write
def start_fetching(job: BookImport) -> None:
    """Those that failed before are tried again."""
    job.covers.exclude(error="").update(error="")
    if (total := waiting_links(job).count()) and not job.is_undone:
        fresh = {"status": JobStatus.WORKING, "progress": 0, "total": total, "error": ""}
        fetch, _created = CoverFetch.objects.get_or_create(book_import=job, defaults=fresh)
        stopped = CoverFetch.objects.filter(pk=fetch.pk).exclude(status=JobStatus.WORKING)
        stopped.update(attempts=0, heartbeat_at=None, **fresh)
        fetch.start()


def stop_fetching(job: BookImport) -> None:
    for fetch in CoverFetch.objects.filter(book_import=job):
        fetch.cancel()


def fetch_covers(fetch: CoverFetch) -> None:
    """The job's runner."""
    links = waiting_links(fetch.book_import).select_related("edition__book").order_by("pk")
    turn_ends = time.monotonic() + TURN_SECONDS
    while link := links.first():
        if (began := time.monotonic()) > turn_ends:
            fetch.release()
            fetch.start()
            return
        of_its_book = CoverLink.objects.filter(edition__book=link.edition.book_id, url=link.url)
        shown = link.edition.book.cover
        is_fetched = bool(shown) and of_its_book.filter(picture=shown).exists()
        cover = None
        if lacks_cover(link.edition) and not is_fetched:
            try:
                cover = images.resize(download(link.url, MAX_BYTES))
            except Invalid as problem:
                link.error = str(problem)[:200]
            time.sleep(max(0, began + 1 / PER_SECOND - time.monotonic()))
        _save(fetch, link, cover)


@atomic_write
def _save(fetch: CoverFetch, link: CoverLink, cover: images.Resized | None) -> None:
    fetch.checkpoint(progress=F("progress") + 1)
    row = CoverLink.objects.filter(pk=link.pk)
    edition = lock_editions([link.edition_id]).get(link.edition_id)
    if link.error:
        row.update(error=link.error)
    elif not (cover and edition and lacks_cover(edition)):
        row.delete()
    elif edition.book.cover:
        set_edition_cover(edition, cover)
        row.update(picture=edition.cover)
    else:
        set_cover(edition.book, cover)
        row.update(picture=edition.book.cover)
