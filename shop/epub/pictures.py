"""Checks an EPUB's pictures and paints its SVG into pixels, so that no SVG reaches a browser."""

import base64
import hashlib
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from urllib.parse import unquote_to_bytes

from django.utils.translation import gettext as _
from lxml import etree
from PIL import ExifTags, Image

from core import images
from core.errors import Invalid
from core.text import tidy
from shop.epub import limits, xhtml
from shop.epub.limits import MEGABYTE, Budget
from shop.epub.package import Archive
from shop.epub.xhtml import Element, text_of

# A valid picture within these bounds is stored as it is. Any other is scaled and encoded again.
UNCHANGED_FORMATS = ("JPEG", "PNG", "GIF", "WEBP")
MAX_UNCHANGED_SIDE = 3000
MAX_UNCHANGED_BYTES = 2 * MEGABYTE

MAX_PAINTED_SIZE = (1400, 2100)
PIXELS_PER_UNIT = {"": 1, "px": 1, "pt": 4 / 3, "in": 96, "cm": 37.8, "mm": 3.78, "em": 16, "ex": 8}
# A few lines of SVG can take any amount of time or memory, so a child process paints it.
# It is given fonts, since a server may have none and resvg then leaves text out.
PAINTER = f"""
import contextlib, os, resource, sys, fontpkg_noto_sans, fontpkg_noto_serif, resvg_py
with contextlib.suppress(ValueError):
    resource.setrlimit(resource.RLIMIT_DATA, ({limits.MEMORY_PER_DRAWING},) * 2)
svg, output = sys.stdin.buffer.read().decode(), open(os.dup(1), "wb")
os.dup2(2, 1)  # resvg prints its warnings to standard output.
png = resvg_py.svg_to_bytes(
    svg,
    dpi=96,
    log_information=True,
    skip_system_fonts="<text" not in svg,
    font_dirs=[str(fontpkg_noto_serif.ROOT), str(fontpkg_noto_sans.ROOT)],
    font_family=fontpkg_noto_serif.FAMILY,
    serif_family=fontpkg_noto_serif.FAMILY,
    sans_serif_family=fontpkg_noto_sans.FAMILY,
)
with output:
    output.write(png)
"""
NO_FONT = re.compile(r"No fonts with a (.)/U\+")


@dataclass(frozen=True)
class Picture:
    file: Path  # Named by its content.
    content_type: str
    size: tuple[int, int]  # The size at which the page shows it.
    text: str = ""  # The text of a drawing.
    missing_letters: str = ""  # The letters of that text which no font has.


class PictureStore:
    """Loads each picture once, into a temporary folder, where it waits until the book is saved."""

    def __init__(self, archive: Archive, folder: Path) -> None:
        self._archive, self._folder = archive, folder
        self._seen: dict[str, Picture | Invalid] = {}
        self._count = Budget(limits.PICTURES, _("pictures"))
        self._pixels = Budget(limits.MEGAPIXELS, _("megapixels of pictures"), 10**6)
        self._painting = Budget(limits.DRAWING_SECONDS, _("seconds’ worth of SVG to paint"))

    def load(self, href: str, base: str = "", *, in_drawing: bool = False) -> Picture:
        """Raises `Invalid` if the picture cannot be shown."""
        if not href.partition("#")[0].strip():
            raise Invalid(_("It names no file."))
        address = self._archive.locate(href, base)
        if not address and not href.startswith("data:"):
            raise Invalid(_("It is on another site."))
        key = address.path if address else href
        if key not in self._seen:
            self._seen[key] = Invalid(_("The drawing includes itself."))
            try:
                self._seen[key] = self._read(key, is_file=bool(address), in_drawing=in_drawing)
            except Invalid as refusal:
                self._seen[key] = refusal.with_traceback(None)
        if isinstance(found := self._seen[key], Invalid):
            raise type(found)(str(found))
        return found

    def paint(self, svg: Element, base: str) -> Picture:
        if href := _wrapped_picture(svg):
            return self.load(href, base, in_drawing=True)
        embedded = Budget(images.MAX_MEGABYTES, _("MB of pictures in one drawing"), MEGABYTE)

        def embed(href: str) -> str:
            picture = self.load(href, base, in_drawing=True)
            embedded.spend(len(data := picture.file.read_bytes()))
            return f"data:{picture.content_type};base64,{base64.b64encode(data).decode()}"

        started = time.monotonic()
        try:
            png, missing_letters = _paint(svg, embed)
            painted = self._store(png)
        finally:
            self._painting.spend(time.monotonic() - started)
        width, height = (max(1, round(side)) for side in _natural_size(svg))
        text = tidy(" ".join(map(text_of, svg.iter("text"))))
        return Picture(painted.file, painted.content_type, (width, height), text, missing_letters)

    def _read(self, key: str, *, is_file: bool, in_drawing: bool) -> Picture:
        if is_file and key not in self._archive:
            raise Invalid(_("It is missing from the EPUB."))
        if is_file and self._archive.size(key) > images.MAX_BYTES:
            raise Invalid(_("It takes more than %d MB.") % images.MAX_MEGABYTES)
        data = self._archive.read(key) if is_file else _read_data_url(key)
        if not data[:100].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
            return self._store(data)
        if in_drawing:
            raise Invalid(_("It is a drawing within a drawing."))
        if is_file:
            return self.paint(self._archive.xml(key), key)
        return self.paint(xhtml.parse_xml(xhtml.decode(data, "SVG"), "SVG"), "")

    def _store(self, data: bytes) -> Picture:
        self._count.spend(1)
        if kept := self._format_if_usable(data):
            format, size = kept
        else:
            resized = images.resize(data)
            format, size, data = "webp", resized.size, resized.by_width[resized.size[0]]
        file = self._folder / f"{hashlib.sha256(data).hexdigest()[:16]}.{format}"
        file.write_bytes(data)
        return Picture(file, f"image/{format}", size)

    def _format_if_usable(self, data: bytes) -> tuple[str, tuple[int, int]] | None:
        try:
            image = Image.open(BytesIO(data), formats=images.FORMATS)
            size = image.size
            self._pixels.spend(min(image.width * image.height, images.MAX_MEGAPIXELS * 10**6))
            is_small = len(data) <= MAX_UNCHANGED_BYTES and max(size) <= MAX_UNCHANGED_SIDE
            if not is_small or image.format not in UNCHANGED_FORMATS or image.mode == "CMYK":
                return None
            image.draft(None, (1, 1))
            image.load()
            is_rotated = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
        except limits.LimitExceeded:
            raise
        except Exception:  # Pillow's decoders raise many kinds, and `resize` names the cause.
            return None
        return None if is_rotated else (image.format.lower(), size)


def _read_data_url(address: str) -> bytes:
    kind, _comma, content = address.partition(",")
    data = unquote_to_bytes(content)
    try:
        return base64.b64decode(data + b"==") if kind.endswith(";base64") else data
    except ValueError as error:
        raise Invalid(_("The picture is damaged or incomplete.")) from error


def _wrapped_picture(svg: Element) -> str | None:
    """If the SVG only frames one picture, returns that picture's URL."""
    parts = [e for e in svg.iterdescendants() if e.tag not in ("title", "desc", "g")]
    return parts[0].get("href") if [part.tag for part in parts] == ["image"] else None


def _natural_size(svg: Element) -> tuple[float, float]:
    width, height = _length(svg.get("width", "")), _length(svg.get("height", ""))
    box = [_length(number) for number in _view_box(svg).replace(",", " ").split()]
    if width and height:
        return width, height
    return (box[2], box[3]) if len(box) == 4 and box[2] and box[3] else (300, 150)


def _paint(svg: Element, embed: Callable[[str], str]) -> tuple[bytes, str]:
    """Returns a PNG, and the letters that it shows as boxes because no font has them.

    `embed` turns the URL of a picture in the drawing into a data URL.
    """
    width, height = _natural_size(svg)
    scale = min(2, MAX_PAINTED_SIZE[0] / width, MAX_PAINTED_SIZE[1] / height)
    copy = etree.Element("svg")
    _copy_svg(svg, copy, embed)
    copy.set("xmlns", "http://www.w3.org/2000/svg")
    copy.set("viewBox", _view_box(svg) or f"0 0 {width} {height}")
    copy.set("width", str(max(1, round(width * scale))))
    copy.set("height", str(max(1, round(height * scale))))
    try:
        painter = subprocess.run(
            [sys.executable, "-P", "-c", PAINTER],
            input=etree.tostring(copy),
            capture_output=True,
            check=True,
            timeout=limits.SECONDS_PER_DRAWING,
        )
    except subprocess.SubprocessError as error:
        raise Invalid(_("The drawing is damaged, or too complex to paint.")) from error
    missing_letters = NO_FONT.findall(painter.stderr.decode(errors="replace"))
    return painter.stdout, "".join(dict.fromkeys(missing_letters))


def _copy_svg(source: Element, copy: Element, embed: Callable[[str], str]) -> None:
    """Copies without namespaces and outside URLs, since the painter would read local files."""
    copy.text = source.text
    for name, value in source.items():
        if name == "href":
            if source.tag in ("image", "feImage"):
                copy.set(name, embed(str(value)))
            elif str(value).startswith("#"):
                copy.set(name, value)
        elif name != "xmlns":
            copy.set(name, value)
    for child in source:
        copied = etree.SubElement(copy, child.tag)
        copied.tail = child.tail
        _copy_svg(child, copied, embed)


def _view_box(svg: Element) -> str:
    return svg.get("viewBox") or svg.get("viewbox") or ""


def _length(text: str) -> float:
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{0,20})?)([a-z]*)", text.strip())
    return float(found[1]) * PIXELS_PER_UNIT.get(found[2], 0) if found else 0
