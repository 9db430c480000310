"""What staff do with an uploaded file."""

from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext as _

from accounts.models import Member
from core.db import atomic_write
from core.errors import Conflict
from core.jobs import start_soon
from core.text import tidy
from shop.importing.models import OPEN, BookImport, Stage
from shop.importing.tasks import work_on_import

COUNTERS = ["reached_line", "added", "updated", "unchanged", "skipped", "fruitless_turns"]


def upload(file: "UploadedFile[Any]", member: Member) -> BookImport:
    job = BookImport.objects.create(name=tidy(file.name or "")[:255], file=file, uploaded_by=member)
    start_soon(work_on_import, job.pk)
    return job


@atomic_write
def check_again(job: BookImport, *, turn: int, encoding: str, sheet: str) -> None:
    _begin(job, turn, stage=Stage.CHECKING, encoding=encoding, sheet=sheet, preview={})


@atomic_write
def confirm(job: BookImport, *, turn: int) -> None:
    if not BookImport.objects.filter(pk=job.pk, is_confirmed=True).exists():
        _begin(job, turn, stage=Stage.IMPORTING, is_confirmed=True)


def _begin(job: BookImport, turn: int, **fields: Any) -> None:
    """`turn` is that of the preview which was seen."""
    previewed = BookImport.objects.filter(pk=job.pk, stage=Stage.PREVIEWED, turn=turn)
    if not previewed.update(heard_at=None, **dict.fromkeys(COUNTERS, 0), **fields):
        raise Conflict(_("This import has moved on since that page was shown."))
    job.remarks.all().delete()
    start_soon(work_on_import, job.pk)


def cancel(job: BookImport) -> None:
    """The rows saved so far stay, and no more are saved once this returns."""
    unfinished = BookImport.objects.filter(pk=job.pk, stage__in=[*OPEN, Stage.CANCELLED])
    if not unfinished.update(stage=Stage.CANCELLED):
        raise Conflict(_("This import has ended already."))
