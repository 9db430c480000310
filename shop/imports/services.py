"""Starting, confirming, cancelling and running an import of books."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db.models import F
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.models import Member
from core.db import after_commit, atomic_write
from core.errors import Conflict, Refusal
from core.jobs import JobStatus
from core.tables.reader import Table
from core.text import tidy
from shop.catalogue.services import analyze_tables
from shop.imports import preview
from shop.imports.batches import Batch, Remark, Report, read_batches, save_batch
from shop.imports.models import PREVIEWED, BookImport, ImportRemark, Outcome, StockMode
from shop.imports.rows import open_catalogue
from shop.storefront.queries import shop_details

STALE_PREVIEW = gettext_lazy("This import has moved on since that page was shown.")


def import_books(
    table: Table,
    *,
    dry_run: bool = False,
    stock_mode: str = StockMode.AUTO,
    reached_line: Callable[[int], object] = lambda line: None,
) -> Report:
    """Imports the whole file in this process, with no job."""
    report = Report()
    for batch in read_batches(table, stock_mode):
        save_batch(batch, report, dry_run=dry_run, source=Path(table.name).name)
        reached_line(batch.last_line)
    if not dry_run:
        after_commit(analyze_tables)
    return report


def start_book_import(file: "UploadedFile[Any]", member: Member) -> BookImport:
    job = BookImport.objects.create(name=tidy(file.name or "")[:255], file=file, uploaded_by=member)
    job.start()
    return job


@atomic_write
def check_again(
    job: BookImport, *, lease: int, encoding: str, sheet: str, stock_mode: str = ""
) -> None:
    _restart(job, lease, encoding=encoding, sheet=sheet, stock_mode=stock_mode, preview={})


@atomic_write
def confirm_import(job: BookImport, *, lease: int) -> None:
    if not BookImport.objects.filter(pk=job.pk, is_confirmed=True).exists():
        _restart(job, lease, is_confirmed=True)


def _restart(job: BookImport, lease: int, **fields: Any) -> None:
    """`lease` is that of the preview on the owner's page. Any other preview is refused."""
    counters = dict.fromkeys(
        ["progress", "attempts", "added", "updated", "unchanged", "skipped"], 0
    )
    previewed = BookImport.objects.filter(PREVIEWED, pk=job.pk, lease=lease)
    if not previewed.update(status=JobStatus.WORKING, heartbeat_at=None, **counters, **fields):
        raise Conflict(STALE_PREVIEW)
    job.remarks.all().delete()
    job.start()


def cancel_import(job: BookImport) -> None:
    """The rows saved so far stay."""
    if not job.cancel():
        raise Conflict(_("This import has ended already."))


def run_import(job: BookImport) -> None:
    """The job's runner. It goes on after the last line that an earlier attempt saved."""
    table = open_catalogue(Path(job.file.path), job.encoding, job.sheet, job.name)
    currency = shop_details().currency
    if job.preview.setdefault("currency", currency) != currency:
        raise Refusal(_("The shop's currency has changed since this file was checked."))
    job.preview |= preview.describe_file(table)
    job.report(total=table.line_count, preview=job.preview)
    # Rows that are saved already are read again, so that a later duplicate is still noticed.
    for batch in read_batches(table, job.stock_mode):
        if batch.edits and "rows" not in job.preview:
            job.preview |= preview.first_rows(batch.edits)
            job.report(preview=job.preview)
        if batch.last_line > job.progress:
            _save_with_checkpoint(job, batch)
    if job.is_confirmed:
        after_commit(analyze_tables)


@atomic_write
def _save_with_checkpoint(job: BookImport, batch: Batch) -> None:
    job.checkpoint(progress=batch.last_line)  # It locks the job's row, so a cancel has to wait.
    report = Report()
    save_batch(
        batch,
        report,
        dry_run=not job.is_confirmed,
        uploaded_at=job.uploaded_at,
        source=job.name,
        by=job.uploaded_by,
    )
    job.report(
        added=F("added") + report.added,
        updated=F("updated") + report.updated,
        unchanged=F("unchanged") + report.unchanged,
        skipped=F("skipped") + len(report.skipped),
    )
    restocked = _("Open orders hold copies of %(sku)s. Check that its stock does not count them.")
    remarks = {
        Outcome.CHANGED: report.changes,
        Outcome.SKIPPED: report.skipped,
        Outcome.CELL_LEFT_OUT: report.warnings,
        Outcome.TO_CHECK: [
            Remark(line, restocked % {"sku": sku})
            for line, sku in report.restocked_while_ordered.items()
        ],
    }
    ImportRemark.objects.bulk_create(
        ImportRemark(job=job, line=line, outcome=outcome, text=text)
        for outcome, listed in remarks.items()
        for line, text in listed
    )
