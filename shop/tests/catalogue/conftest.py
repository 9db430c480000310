import shutil
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from shop.catalogue.models import private_files


@pytest.fixture
def stored(settings, tmp_path):
    """Call it for the pictures and e-books on disk."""
    settings.MEDIA_ROOT = tmp_path / "media"
    ebooks = Path(private_files().path("ebooks"))
    shutil.rmtree(ebooks, ignore_errors=True)
    return lambda: {*settings.MEDIA_ROOT.rglob("*.*"), *ebooks.glob("*")}


@pytest.fixture
def epub():
    file = BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/epub+zip")
        archive.writestr("META-INF/container.xml", "<container/>")
    return SimpleUploadedFile("book.zip", file.getvalue())
