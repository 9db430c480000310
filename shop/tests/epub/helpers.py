"""Small EPUBs, made to order."""

import zipfile
from io import BytesIO

from PIL import Image

CONTAINER = """<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>
<rootfile full-path="OPS/book.opf"/></rootfiles></container>"""
METADATA = """<dc:identifier id="id">urn:uuid:1</dc:identifier><dc:title>The Tide</dc:title>
<dc:creator>Ida Marsh</dc:creator><dc:language>en</dc:language>"""
TYPES = {"xhtml": "application/xhtml+xml", "png": "image/png", "svg": "image/svg+xml"}
TYPES |= {"css": "text/css", "ncx": "application/x-dtbncx+xml"}
PROSE = f"<p>{'The tide came in and went out again. ' * 40}</p>"


def page(body, head="", attributes=""):
    return (
        '<?xml version="1.0" encoding="UTF-8"?><html xmlns="http://www.w3.org/1999/xhtml" '
        f'xmlns:epub="http://www.idpf.org/2007/ops"><head><title/>{head}</head>'
        f"<body {attributes}>{body}</body></html>"
    )


def png(colour="red", size=(30, 40)):
    Image.new("RGB", size, colour).save(data := BytesIO(), "PNG")
    return data.getvalue()


def nav(entries):
    """Each is (title, href), or (title, href, entries)."""
    items = (
        f'<li><a href="{href}">{title}</a>{nav(*under) if under else ""}</li>'
        for title, href, *under in entries
    )
    return f"<ol>{''.join(items)}</ol>"


def epub(pages, *, contents=None, files=None, metadata=METADATA, spine=None, missing=(), aside=()):
    """`pages` maps a name without .xhtml to a body, or to a whole file as bytes."""
    entries = {
        f"{name}.xhtml": body if isinstance(body, bytes) else page(body)
        for name, body in pages.items()
    } | (files or {})
    if contents:
        entries["nav.xhtml"] = page(f'<nav epub:type="toc">{nav(contents)}</nav>')
    properties = {"nav.xhtml": "nav", "cover.png": "cover-image"}
    manifest = "".join(
        f'<item id="{name.rpartition(".")[0]}" href="{name}"'
        f' properties="{properties.get(name, "")}"'
        f' media-type="{TYPES.get(name.rpartition(".")[2], "")}"/>'
        for name in entries
    )
    order = "".join(
        f'<itemref idref="{name}" linear="{"no" if name in aside else "yes"}"/>'
        for name in spine or pages
    )
    entries["book.opf"] = (
        '<package xmlns="http://www.idpf.org/2007/opf" xmlns:opf="http://www.idpf.org/2007/opf" '
        'xmlns:dc="http://purl.org/dc/elements/1.1/" version="3.0" unique-identifier="id">'
        f"<metadata>{metadata}</metadata><manifest>{manifest}</manifest>"
        f"<spine>{order}</spine></package>"
    )
    return zipped(
        {"mimetype": "application/epub+zip", "META-INF/container.xml": CONTAINER}
        | {
            name if name.startswith("META-INF") else f"OPS/{name}": content
            for name, content in entries.items()
            if name not in missing
        }
    )


def zipped(entries):
    with zipfile.ZipFile(data := BytesIO(), "w") as archive:
        for name, content in entries.items():
            method = zipfile.ZIP_DEFLATED if content else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return data.getvalue()


def unzipped(data):
    with zipfile.ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
