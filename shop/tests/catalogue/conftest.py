import shutil
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image
from selectolax.lexbor import LexborHTMLParser

from shop.catalogue.models import private_files


@pytest.fixture
def stored(settings, tmp_path):
    """Call it for the pictures and e-books on disk."""
    settings.MEDIA_ROOT = tmp_path / "media"
    ebooks = Path(private_files().path("ebooks"))
    shutil.rmtree(ebooks, ignore_errors=True)
    return lambda: {*settings.MEDIA_ROOT.rglob("*.*"), *ebooks.glob("*")}


@pytest.fixture
def picture():
    def make(colour="red", size=(200, 300)):
        file = BytesIO()
        Image.new("RGB", size, colour).save(file, "PNG")
        return SimpleUploadedFile("picture.png", file.getvalue())

    return make


@pytest.fixture
def epub():
    file = BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/epub+zip")
        archive.writestr("META-INF/container.xml", "<container/>")
    return SimpleUploadedFile("book.zip", file.getvalue())


@pytest.fixture
def page(client, db):
    def get(path):
        response = client.get(path)
        assert response.status_code == 200
        return LexborHTMLParser(response.text)

    return get


@pytest.fixture
def submit(staff_client):
    """Opens an admin form, changes these fields and saves it, as a browser would."""

    def post(path, **changes):
        form = LexborHTMLParser(staff_client.get(path).text).css_first("#content-main form")
        data = {area.attrs["name"]: area.text() for area in form.css("textarea")}
        for field in form.css("input[name]:not([type=submit], [type=file], [type=checkbox])"):
            data[field.attrs["name"]] = field.attrs.get("value") or ""
        data |= {box.attrs["name"]: "on" for box in form.css("[checked]")}
        for option in form.css("[selected]"):
            data[option.parent.attrs["name"]] = option.attrs["value"] or ""
        return staff_client.post(path, data | changes)

    return post
