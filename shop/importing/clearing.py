"""Deletes uploaded files, and later the records of them."""

from datetime import timedelta

from django.utils import timezone

from shop.catalogue.models import private_files
from shop.importing.models import FOLDER, OPEN, BookImport, Stage

# Also how long a preview may wait, since the catalogue moves on meanwhile.
FILES_KEPT = timedelta(days=1)
RECORDS_KEPT = timedelta(days=30)


def clear_old_imports() -> None:
    now, storage = timezone.now(), private_files()
    stale = BookImport.objects.filter(stage=Stage.PREVIEWED, heard_at__lt=now - FILES_KEPT)
    stale.update(stage=Stage.CANCELLED)
    BookImport.objects.filter(uploaded_at__lt=now - RECORDS_KEPT).exclude(stage__in=OPEN).delete()
    if not storage.exists(FOLDER):
        return
    # By the folder and not by the rows, so that a file whose row never committed goes too.
    needed = set(BookImport.objects.filter(stage__in=OPEN).values_list("file", flat=True))
    for name in {f"{FOLDER}/{name}" for name in storage.listdir(FOLDER)[1]} - needed:
        if storage.get_modified_time(name) < now - FILES_KEPT:
            storage.delete(name)
