"""Starting, confirming, cancelling, running and undoing an import of books."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from zlib import crc32

from django.core.files.uploadedfile import UploadedFile
from django.db.models import F
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.models import Member
from core.db import after_commit, atomic_write
from core.errors import Conflict, Invalid, Refusal
from core.jobs import JobStatus
from core.text import tidy
from shop.catalogue import bulk
from shop.catalogue.models import Edition
from shop.catalogue.services import analyze_tables
from shop.imports import covers, preview, undo
from shop.imports.batches import Batch, read_batches, save_batch
from shop.imports.columns import NAMING
from shop.imports.models import PREVIEWED, BookImport, ColumnChoice, StockMode
from shop.imports.readers import open_catalogue
from shop.imports.readers.base import Catalogue
from shop.imports.readers.tables import PlainTable
from shop.storefront.queries import shop_details

STALE_PREVIEW = gettext_lazy("This import has moved on since that page was shown.")
# What has to be answered before a file can be checked. The preview asks, and the command says how.
QUESTIONS = {
    "columns": gettext_lazy("%(file)s has no title, SKU or ISBN column that is known."),
    "stock": gettext_lazy("The quantities in %(file)s could be a count or a delivery."),
}


def start_book_import(file: "UploadedFile[Any]", member: Member) -> BookImport:
    job = BookImport.objects.create(name=tidy(file.name or "")[:255], file=file, uploaded_by=member)
    job.start()
    return job


def import_now(
    file: Catalogue, reached_line: Callable[[int], object] = lambda line: None, **options: Any
) -> BookImport:
    """Runs the import in this process. `options` are fields of the job."""
    name = tidy(Path(file.name).name)[:255]
    job = BookImport.objects.create(name=name, **{"is_confirmed": True, **options})
    try:
        BookImport.run(job.pk, file=file, reached_line=reached_line)
    except KeyboardInterrupt:
        job.cancel()
        raise
    job.refresh_from_db()
    return job


def import_file(path: Path) -> None:
    """For a file of the project's own. It runs in the caller's transaction, and leaves no job."""
    job = BookImport.objects.create(name=path.name, is_confirmed=True, status=JobStatus.DONE)
    for batch in read_batches(open_catalogue(path)):
        save_batch(batch, job)
    job.delete()


@atomic_write
def check_again(job: BookImport, *, lease: int, **options: Any) -> None:
    _restart(job, lease, preview={}, **options)


@atomic_write
def confirm_import(job: BookImport, *, lease: int, fetches_covers: bool = False) -> None:
    if not BookImport.objects.filter(pk=job.pk, is_confirmed=True).exists():
        _restart(job, lease, is_confirmed=True, fetches_covers=fetches_covers)


def is_overtaken(job: BookImport) -> bool:
    """Whether another import or an undo has changed books since this one's preview."""
    confirmed = BookImport.objects.filter(is_confirmed=True)
    return job.is_previewed and confirmed.filter(heartbeat_at__gt=job.heartbeat_at).exists()


def _restart(job: BookImport, lease: int, **fields: Any) -> None:
    """`lease` is that of the preview on the owner's page. Any other preview is refused."""
    counts = "added", "updated", "unchanged", "skipped", "unlisted", "cover_count"
    counters = dict.fromkeys(["progress", "attempts", *counts], 0)
    previewed = BookImport.objects.filter(PREVIEWED, pk=job.pk, lease=lease)
    if not previewed.update(status=JobStatus.WORKING, heartbeat_at=None, **counters, **fields):
        raise Conflict(STALE_PREVIEW)
    job.remarks.all().delete()
    job.start()


def cancel_import(job: BookImport) -> None:
    """The rows saved so far stay."""
    if not job.cancel():
        raise Conflict(_("This import has ended already."))


@atomic_write
def begin_undo(job: BookImport, by: Member | None = None) -> None:
    """The caller starts or runs the job. Asking again while it is being undone is no error."""
    job = BookImport.objects.select_for_update().get(pk=job.pk)
    if job.can_be_undone:
        covers.stop_fetching(job)
        fresh = {"progress": 0, "attempts": 0, "heartbeat_at": None, "error": "", "undone_by": by}
        row = BookImport.objects.filter(pk=job.pk)
        row.update(status=JobStatus.WORKING, is_undone=True, lease=F("lease") + 1, **fresh)
    elif not job.is_undone:
        raise Conflict(_("This import is still running, or has changed nothing."))


def run_import(
    job: BookImport,
    file: Catalogue | None = None,
    reached_line: Callable[[int], object] = lambda line: None,
) -> None:
    """The job's runner. It goes on after the last line that an earlier attempt saved."""
    if job.is_undone:
        undo.undo_import(job)
        return
    file = file or _open(job)
    currency = shop_details().currency
    if job.preview.setdefault("currency", currency) != currency:
        raise Refusal(_("The shop's currency has changed since this file was checked."))
    job.preview |= preview.describe_file(file)
    question = job.preview["question"] = _question(job, file)
    if job.stock_mode == StockMode.ADD:
        _note_repeated_delivery(job, file)
    job.report(total=file.line_count, preview=job.preview)
    if question:
        if job.is_confirmed:
            raise Invalid(QUESTIONS[question] % {"file": job.name})
        return
    # Rows that are saved already are read again, so that a later duplicate is still noticed.
    for batch in read_batches(file, job.stock_mode):
        if batch.edits and "rows" not in job.preview:
            job.preview |= preview.first_rows(batch.edits)
            job.report(preview=job.preview)
        if batch.last_line > job.progress:
            _save_with_checkpoint(job, batch)
        reached_line(batch.last_line)
    if job.is_confirmed:
        _finish(job, file)


def _open(job: BookImport) -> Catalogue:
    if not job.file:
        raise Refusal(_("The command was interrupted. Undo it, or run it again."))
    return open_catalogue(Path(job.file.path), job.encoding, job.sheet, job.name, job.columns or ())


def _question(job: BookImport, file: Catalogue) -> str:
    if NAMING.isdisjoint(file.headings):
        return "columns"
    # For a new edition, a count and a delivery come to the same.
    is_open = file.may_be_a_delivery and not (job.stock_mode or job.progress)
    if is_open and Edition.objects.exists():
        return "stock" if any(batch.has_stored_quantity for batch in read_batches(file)) else ""
    return ""


def _note_repeated_delivery(job: BookImport, file: Catalogue) -> None:
    checksum = 0
    for row in file:
        checksum = crc32(repr(row.cells).encode(), checksum)
    job.preview["delivery"] = checksum
    same = BookImport.objects.filter(preview__delivery=checksum, is_confirmed=True, is_undone=False)
    if earlier := same.exclude(pk=job.pk).last():
        text = _("The same delivery was imported on %s. This adds its copies again.")
        job.preview["repeats"] = text % date_format(timezone.localdate(earlier.uploaded_at))


@atomic_write
def _save_with_checkpoint(job: BookImport, batch: Batch) -> None:
    job.checkpoint(progress=batch.last_line)  # It locks the job's row, so a cancel has to wait.
    report = save_batch(batch, job)
    job.report(
        added=F("added") + report.added,
        updated=F("updated") + report.updated,
        unchanged=F("unchanged") + report.unchanged,
        skipped=F("skipped") + report.skipped,
        cover_count=F("cover_count") + report.covers,
        unlisted=F("unlisted") + report.unlisted,
    )
    for remark in report.remarks:
        remark.job_id = job.pk
    bulk.insert_rows(report.remarks)


def _finish(job: BookImport, file: Catalogue) -> None:
    if isinstance(file, PlainTable) and file.chosen:
        choice = {"columns": file.table.fields()}
        ColumnChoice.objects.update_or_create(header_digest=file.header_digest, defaults=choice)
    if job.fetches_covers:
        covers.start_fetching(job)
    after_commit(analyze_tables)
