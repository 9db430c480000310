"""A book's pictures, checked and set aside in a folder until the book is saved."""

import base64
import hashlib
import time
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from urllib.parse import unquote_to_bytes

from django.utils.translation import gettext as _
from PIL import ExifTags, Image

from core import images
from core.errors import Invalid
from core.text import tidy
from shop.epub import drawings, limits, xhtml
from shop.epub.archive import Archive
from shop.epub.limits import MEGABYTE, Budget
from shop.epub.trees import text_of
from shop.epub.xhtml import Element

# A sound picture within these bounds is kept as it is. Any other is scaled and encoded again.
KEPT_FORMATS = ("JPEG", "PNG", "GIF", "WEBP")
KEPT_SIDE = 3000
KEPT_BYTES = 2 * MEGABYTE


@dataclass(frozen=True)
class Picture:
    file: Path  # Named by its content.
    content_type: str
    size: tuple[int, int]  # On the page.
    lettering: str = ""  # The text of a drawing.
    undrawn: str = ""  # Its letters that no font has.


class Pictures:
    def __init__(self, archive: Archive, folder: Path) -> None:
        self._archive, self._folder = archive, folder
        self._seen: dict[str, Picture | Invalid] = {}
        self._count = Budget(limits.PICTURES, _("pictures"))
        self._pixels = Budget(limits.MEGAPIXELS, _("megapixels of pictures"), 10**6)
        self._painting = Budget(limits.DRAWING_SECONDS, _("seconds’ worth of SVG to paint"))

    def at(self, href: str, base: str = "", *, in_drawing: bool = False) -> Picture:
        """Raises `Invalid` if it cannot be shown."""
        if not href.partition("#")[0].strip():
            raise Invalid(_("It names no file."))
        address = self._archive.locate(href, base)
        if not address and not href.startswith("data:"):
            raise Invalid(_("It is on another site."))
        key = address.path if address else href
        if key not in self._seen:
            self._seen[key] = Invalid(_("The drawing includes itself."))
            try:
                self._seen[key] = self._load(key, is_file=bool(address), in_drawing=in_drawing)
            except Invalid as refusal:
                self._seen[key] = refusal.with_traceback(None)
        if isinstance(found := self._seen[key], Invalid):
            raise type(found)(str(found))
        return found

    def drawn(self, svg: Element, base: str) -> Picture:
        if href := drawings.wrapped_picture(svg):
            return self.at(href, base, in_drawing=True)
        embedded = Budget(images.MAX_MEGABYTES, _("MB of pictures in one drawing"), MEGABYTE)

        def embed(href: str) -> str:
            picture = self.at(href, base, in_drawing=True)
            embedded.spend(len(data := picture.file.read_bytes()))
            return f"data:{picture.content_type};base64,{base64.b64encode(data).decode()}"

        began = time.monotonic()
        try:
            png, undrawn = drawings.paint(svg, embed)
            painted = self._keep(png)
        finally:
            self._painting.spend(time.monotonic() - began)
        width, height = (max(1, round(side)) for side in drawings.natural_size(svg))
        lettering = tidy(" ".join(map(text_of, svg.iter("text"))))
        return Picture(painted.file, painted.content_type, (width, height), lettering, undrawn)

    def _load(self, key: str, *, is_file: bool, in_drawing: bool) -> Picture:
        if is_file and key not in self._archive:
            raise Invalid(_("It is missing from the EPUB."))
        if is_file and self._archive.size(key) > images.MAX_BYTES:
            raise Invalid(_("It takes more than %d MB.") % images.MAX_MEGABYTES)
        data = self._archive.read(key) if is_file else _embedded(key)
        if not data[:100].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
            return self._keep(data)
        if in_drawing:
            raise Invalid(_("It is a drawing within a drawing."))
        if is_file:
            return self.drawn(self._archive.xml(key), key)
        return self.drawn(xhtml.parse_xml(xhtml.decode(data, "SVG"), "SVG"), "")

    def _keep(self, data: bytes) -> Picture:
        self._count.spend(1)
        if kept := self._as_it_is(data):
            format, size = kept
        else:
            resized = images.resize(data)
            format, size, data = "webp", resized.size, resized.by_width[resized.size[0]]
        file = self._folder / f"{hashlib.sha256(data).hexdigest()[:16]}.{format}"
        file.write_bytes(data)
        return Picture(file, f"image/{format}", size)

    def _as_it_is(self, data: bytes) -> tuple[str, tuple[int, int]] | None:
        try:
            image = Image.open(BytesIO(data), formats=images.FORMATS)
            size = image.size
            self._pixels.spend(min(image.width * image.height, images.MAX_MEGAPIXELS * 10**6))
            is_small = len(data) <= KEPT_BYTES and max(size) <= KEPT_SIDE
            if not is_small or image.format not in KEPT_FORMATS or image.mode == "CMYK":
                return None
            image.draft(None, (1, 1))
            image.load()
            is_turned = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
        except limits.PastLimit:
            raise
        except Exception:  # Pillow's decoders raise many kinds, and `resize` names the cause.
            return None
        return None if is_turned else (image.format.lower(), size)


def _embedded(address: str) -> bytes:
    kind, _comma, content = address.partition(",")
    data = unquote_to_bytes(content)
    try:
        return base64.b64decode(data + b"==") if kind.endswith(";base64") else data
    except ValueError as error:
        raise Invalid(_("The picture is damaged or incomplete.")) from error
