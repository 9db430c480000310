"""Makes chapters and pictures, for the tests of the reader and of EPUBs too."""

from datetime import timedelta
from io import BytesIO

from django.core.files.base import ContentFile
from django.utils import timezone
from PIL import Image

from shop.chapters.services import add_chapter


def picture(format="PNG", colour="teal"):
    encoded = BytesIO()
    Image.new("RGB", (40, 60), colour).save(encoded, format)
    return encoded.getvalue()


def write(book, html="<p>Text.</p>", *, title="Added", days=0, pictures=()):
    """Adds a chapter that is published in `days` days. With days=None it is a draft."""
    publish_at = None if days is None else timezone.now() + timedelta(days=days)
    chapter = add_chapter(book, title=title, clean_html=html, publish_at=publish_at)
    for name in pictures:
        kind = name.rpartition(".")[2]
        file = ContentFile(picture(kind), name)
        chapter.illustrations.create(name=name, file=file, content_type=f"image/{kind}")
    return chapter
