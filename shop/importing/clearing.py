"""Deletes uploaded files, and later the records of them."""

from datetime import timedelta

from django.utils import timezone

from core.uploads import clear_kept_uploads, delete_older
from shop.importing.models import FOLDER, OPEN, BookImport, Stage

# Also how long a preview may wait, since the catalogue moves on meanwhile.
FILES_KEPT = timedelta(days=1)
RECORDS_KEPT = timedelta(days=30)


def clear_old_imports() -> None:
    now = timezone.now()
    stale = BookImport.objects.filter(stage=Stage.PREVIEWED, heard_at__lt=now - FILES_KEPT)
    stale.update(stage=Stage.CANCELLED)
    BookImport.objects.filter(uploaded_at__lt=now - RECORDS_KEPT).exclude(stage__in=OPEN).delete()
    # By the folder and not by the rows, so that a file whose row never committed goes too.
    needed = set(BookImport.objects.filter(stage__in=OPEN).values_list("file", flat=True))
    delete_older(FOLDER, now - FILES_KEPT, needed)
    clear_kept_uploads()
