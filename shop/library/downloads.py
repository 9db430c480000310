"""A buyer's download, for the page and the API alike."""

import logging
from functools import partial
from typing import IO

from django.http import FileResponse
from django.utils.translation import gettext as _

from accounts.models import Member
from core.errors import Conflict
from core.files import written_by
from core.redis.rate_limit import Rate, count_call
from core.text import tidy
from shop.library.building import build_epub
from shop.library.copies import Copy, bought_copy

logger = logging.getLogger(__name__)

BUILDS = Rate.parse("120/hour")
CONTENT_TYPES = {"EPUB": "application/epub+zip", "PDF": "application/pdf"}


def download(member: Member, sku: str, *, original: bool = False) -> FileResponse:
    """`original` asks for the uploaded file, where that is a second download."""
    copy = bought_copy(member, sku)
    book = copy.book
    if original and not (copy.gives_file or copy.original_kind):
        raise Conflict(_("“%(title)s” has no such file to download now.") % {"title": book})
    if original or copy.gives_file:
        try:
            return _attachment(book.ebook_file.open("rb"), copy, book.ebook_kind)
        except FileNotFoundError:
            logger.error("The e-book of %r is missing: %s", sku, book.ebook_file.name)
    if original or not book.has_chapters:
        raise Conflict(_("The e-book's file is missing. Please write to the shop."))
    count_call(f"epub:{member.pk}", BUILDS)
    return _attachment(written_by(partial(build_epub, book.edition)), copy, "EPUB")


def _attachment(file: IO[bytes], copy: Copy, kind: str) -> FileResponse:
    name = tidy(copy.book.cover_title)[:80].replace("/", "-").replace("\\", "-")
    response = FileResponse(
        file,
        as_attachment=True,
        filename=f"{name}.{kind.lower()}",
        content_type=CONTENT_TYPES.get(kind),
    )
    response["Cache-Control"] = "private, no-store"
    response.block_size = 256 * 1024
    return response
