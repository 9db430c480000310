import re
from io import BytesIO
from pathlib import Path

import pytest

from shop.catalogue.models import private_files
from shop.epub.importing import import_epub
from shop.epub.manuscript import read_manuscript
from shop.epub.remarks import Remarks


@pytest.fixture
def load(db):
    return lambda data, **options: import_epub(BytesIO(data), "book.epub", **options)


class Read:
    """An EPUB as it would be imported."""

    def __init__(self, data, folder):
        remarks = Remarks()
        manuscript = read_manuscript(BytesIO(data), "book", folder, remarks)
        manuscript.links.point(range(1, len(manuscript.parts) + 1))
        self.metadata, self.cover, self.parts = (
            manuscript.metadata,
            manuscript.cover,
            manuscript.parts,
        )
        self.titles = [part.title for part in self.parts]
        self.html = [part.html(remarks) for part in self.parts]
        self.texts = [" ".join(re.sub("<[^>]+>", " ", html).split()) for html in self.html]
        self.remarks = "\n".join(remarks.lines())


@pytest.fixture
def read(tmp_path):
    return lambda data: Read(data, tmp_path)


@pytest.fixture
def stored_files(settings, tmp_path):
    """Call it for the files that the site has stored during this test."""
    settings.MEDIA_ROOT = tmp_path / "media"
    roots = [settings.MEDIA_ROOT, Path(private_files().location)]

    def files():
        return {path for root in roots for path in root.rglob("*") if path.is_file()}

    before = files()
    return lambda: files() - before
