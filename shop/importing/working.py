"""A worker's turn at an uploaded file: checking it, or importing it.

A batch and the note of how far it got commit together, so the next turn goes on from there.
"""

import logging
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.db import InterfaceError, OperationalError
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from core.db import after_commit, atomic_write
from core.errors import Refusal
from shop.catalogue import indexes
from shop.importing import books, preview
from shop.importing.columns import open_catalogue
from shop.importing.models import WORKING, BookImport, ImportRemark, Outcome, Stage
from shop.storefront import details

logger = logging.getLogger(__name__)

PATIENCE = timedelta(minutes=2)
MAX_FRUITLESS_TURNS = 3


class TurnOver(Exception):
    """The import was cancelled, or another worker has taken it over."""


def unattended() -> QuerySet[BookImport]:
    silent = Q(heard_at=None) | Q(heard_at__lt=timezone.now() - PATIENCE)
    return BookImport.objects.filter(silent, stage__in=WORKING)


def take_turn(pk: int) -> None:
    if not (job := _claim(pk)):
        return
    try:
        _work_through(job)
    except TurnOver:
        return
    except Refusal as refusal:
        _held(job).update(stage=Stage.FAILED, failure=str(refusal))
    except (OperationalError, InterfaceError):
        raise  # The database is away. A later turn goes on.
    except Exception:
        logger.exception("Import %d failed", pk)
        failure = _("The import met an unexpected error. The worker's log has the details.")
        _held(job).update(stage=Stage.FAILED, failure=failure)


@atomic_write
def _claim(pk: int) -> BookImport | None:
    turns = {"turn": F("turn") + 1, "fruitless_turns": F("fruitless_turns") + 1}
    is_ours = unattended().filter(pk=pk).update(heard_at=timezone.now(), **turns)
    return BookImport.objects.get(pk=pk) if is_ours else None


def _held(job: BookImport) -> QuerySet[BookImport]:
    return BookImport.objects.filter(pk=job.pk, turn=job.turn, stage=job.stage)


def _note(job: BookImport, **fields: Any) -> None:
    if not _held(job).update(heard_at=timezone.now(), **fields):
        raise TurnOver


def _work_through(job: BookImport) -> None:
    if job.fruitless_turns > MAX_FRUITLESS_TURNS:
        raise Refusal(_("The worker stopped each time it read this file. Split it into parts."))
    table = open_catalogue(Path(job.file.path), job.encoding, job.sheet, job.name)
    currency = details.current().currency
    if job.preview.setdefault("currency", currency) != currency:
        raise Refusal(_("The shop's currency has changed since this file was checked."))
    job.preview |= preview.describe(table)
    _note(job, lines=table.line_count, preview=job.preview)
    # Rows already saved are read again, so that a later duplicate of one is still noticed.
    with closing(books.batches_of(table)) as batches:
        for batch in batches:
            if batch.edits and "rows" not in job.preview:
                job.preview |= preview.first_rows(batch.edits)
                _note(job, preview=job.preview)
            if batch.last_line > job.reached_line:
                _save(job, batch)
            else:
                _note(job)
    if job.is_confirmed:
        after_commit(indexes.warm)
    _note(job, stage=Stage.DONE if job.is_confirmed else Stage.PREVIEWED)


@atomic_write
def _save(job: BookImport, batch: books.Batch) -> None:
    _note(job, reached_line=batch.last_line, fruitless_turns=0)  # Locks out a cancel till commit.
    report = books.Report()
    books.apply(batch, report, dry_run=not job.is_confirmed, uploaded_at=job.uploaded_at)
    _note(
        job,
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
            books.Remark(line, restocked % {"sku": sku})
            for line, sku in report.restocked_while_ordered.items()
        ],
    }
    ImportRemark.objects.bulk_create(
        ImportRemark(job=job, line=line, outcome=outcome, text=text)
        for outcome, listed in remarks.items()
        for line, text in listed
    )
