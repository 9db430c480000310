import re
from io import BytesIO
from pathlib import Path

import pytest

from shop.catalogue.models import private_files
from shop.epub.parser import parse_epub
from shop.epub.remarks import Remarks
from shop.epub.services import import_epub


@pytest.fixture
def load(db):
    return lambda data, **options: import_epub(BytesIO(data), "book.epub", **options)


class Read:
    """An EPUB as it would be imported."""

    def __init__(self, data, folder):
        remarks = Remarks()
        parsed = parse_epub(BytesIO(data), "book", folder, remarks)
        parsed.links.set_hrefs(range(1, len(parsed.chapters) + 1))
        self.metadata, self.cover, self.chapters = (
            parsed.metadata,
            parsed.cover,
            parsed.chapters,
        )
        self.titles = [chapter.title for chapter in self.chapters]
        self.html = [chapter.html(remarks) for chapter in self.chapters]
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
