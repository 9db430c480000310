"""SVG, painted into pixels. No SVG reaches a browser, so nothing in one can run there."""

import re
import subprocess
import sys
from collections.abc import Callable

from django.utils.translation import gettext as _
from lxml import etree

from core.errors import Invalid
from shop.epub import limits
from shop.epub.xhtml import Element

LARGEST = (1400, 2100)
PIXELS_IN = {"": 1, "px": 1, "pt": 4 / 3, "in": 96, "cm": 37.8, "mm": 3.78, "em": 16, "ex": 8}
# A few lines of SVG can ask for any time or memory, so a process that can be stopped paints it.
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


def wrapped_picture(svg: Element) -> str | None:
    """The address of the one picture that this SVG only frames."""
    parts = [e for e in svg.iterdescendants() if e.tag not in ("title", "desc", "g")]
    return parts[0].get("href") if [part.tag for part in parts] == ["image"] else None


def natural_size(svg: Element) -> tuple[float, float]:
    width, height = _length(svg.get("width", "")), _length(svg.get("height", ""))
    box = [_length(number) for number in _view_box(svg).replace(",", " ").split()]
    if width and height:
        return width, height
    return (box[2], box[3]) if len(box) == 4 and box[2] and box[3] else (300, 150)


def paint(svg: Element, embed: Callable[[str], str]) -> tuple[bytes, str]:
    """A PNG, and the letters that no font has, which it shows as boxes.

    `embed` gives the data: address of a picture that the drawing refers to.
    """
    width, height = natural_size(svg)
    scale = min(2, LARGEST[0] / width, LARGEST[1] / height)
    copy = etree.Element("svg")
    _copy(svg, copy, embed)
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
    undrawn = NO_FONT.findall(painter.stderr.decode(errors="replace"))
    return painter.stdout, "".join(dict.fromkeys(undrawn))


def _copy(source: Element, copy: Element, embed: Callable[[str], str]) -> None:
    """Without namespaces, and without any address: the painter would read local files."""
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
        _copy(child, copied, embed)


def _view_box(svg: Element) -> str:
    return svg.get("viewBox") or svg.get("viewbox") or ""


def _length(text: str) -> float:
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{0,20})?)([a-z]*)", text.strip())
    return float(found[1]) * PIXELS_IN.get(found[2], 0) if found else 0
