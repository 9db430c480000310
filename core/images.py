"""Uploaded pictures, kept as a few WebP sizes under names that change with their content."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from urllib.parse import quote

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils.translation import gettext as _
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from core.errors import Invalid

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "TIFF", "BMP")
MAX_MEGABYTES = 30
MAX_BYTES = MAX_MEGABYTES * 1024 * 1024
MAX_MEGAPIXELS = 64
MAX_SIDE = 20_000
LARGEST = (960, 1440)
SMALLER_WIDTHS = (120, 240, 480)


@dataclass(frozen=True)
class Picture:
    """A stored picture. Its name, `PREFIX-HASH-WIDTHxHEIGHT`, is all that a page needs."""

    name: str

    @classmethod
    def at(cls, url: str) -> "Picture | None":
        """The one that has this `url`, if it looks like one of ours."""
        pattern = r"([a-z0-9/-]+-[1-9][0-9]{0,4}x[1-9][0-9]{0,4})-[0-9]+\.webp"
        found = re.fullmatch(re.escape(settings.MEDIA_URL) + pattern, url)
        return cls(found[1]) if found else None

    @property
    def size(self) -> tuple[int, int]:
        width, height = self.name.rpartition("-")[2].split("x")
        return int(width), int(height)

    @property
    def proportion(self) -> float:
        return self.size[0] / self.size[1]

    @property
    def paths(self) -> dict[int, str]:
        return {width: f"{self.name}-{width}.webp" for width in _widths(self.size[0])}

    @property
    def url(self) -> str:
        return _url(self.paths[self.size[0]])

    @property
    def small_url(self) -> str:
        return _url(self.paths[min(self.paths)])

    @property
    def srcset(self) -> str:
        return ", ".join(f"{_url(path)} {w}w" for w, path in self.paths.items())

    def delete(self) -> None:
        for path in self.paths.values():
            default_storage.delete(path)


@dataclass(frozen=True)
class Resized:
    """A picture that has been read and is not yet stored."""

    size: tuple[int, int]
    by_width: dict[int, bytes]

    def store(self, prefix: str) -> Picture:
        """With a prefix for each owner, no file is shared, and deleting one harms no other."""
        width, height = self.size
        digest = hashlib.sha256(self.by_width[width]).hexdigest()[:16]
        picture = Picture(f"{prefix}-{digest}-{width}x{height}")
        for each, path in picture.paths.items():
            content = self.by_width[each]
            if not default_storage.exists(path) or default_storage.size(path) != len(content):
                default_storage.delete(path)  # It may have been cut short by a crash.
                default_storage.save(path, ContentFile(content))
        return picture


def resize(data: bytes) -> Resized:
    """Upright, in sRGB, without metadata and never enlarged. Raises `Invalid`."""
    if len(data) > MAX_BYTES:
        raise Invalid(_("A picture may take at most %(limit)d MB.") % {"limit": MAX_MEGABYTES})
    try:
        image = _decode(data)
    except Invalid:
        raise
    except Image.DecompressionBombError:
        raise _too_many_pixels() from None
    except UnidentifiedImageError:
        raise Invalid(_("This is not a JPEG, PNG, WebP, AVIF, GIF, TIFF or BMP picture.")) from None
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise Invalid(_("The picture is damaged or incomplete.")) from error
    return Resized(image.size, {width: _encode(image, width) for width in _widths(image.width)})


def _url(path: str) -> str:
    """The storage's own `url` is slow, and a shelf of covers asks for a hundred."""
    return f"{settings.MEDIA_URL}{quote(path)}"


def _widths(largest: int) -> list[int]:
    return [*(width for width in SMALLER_WIDTHS if width < largest), largest]


def _too_many_pixels() -> Invalid:
    message = _("A picture may have at most %(pixels)d megapixels, and %(side)d pixels to a side.")
    return Invalid(message % {"pixels": MAX_MEGAPIXELS, "side": MAX_SIDE})


def _decode(data: bytes) -> Image.Image:
    image: Image.Image = Image.open(BytesIO(data), formats=FORMATS)  # Reads the header alone.
    if image.width * image.height > MAX_MEGAPIXELS * 10**6 or max(image.size) > MAX_SIDE:
        raise _too_many_pixels()
    image.draft(None, (max(LARGEST), max(LARGEST)))  # A large JPEG decodes at a fraction.
    image.load()
    with suppress(Exception):  # Broken EXIF is common, and the picture is fine without it.
        ImageOps.exif_transpose(image, in_place=True)
    profile = image.info.get("icc_profile")
    image = _in_eight_bits(image)
    image.thumbnail(LARGEST, Image.Resampling.LANCZOS)
    mode = "RGBA" if image.mode == "RGBA" else "RGB"
    if profile:
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            image = (
                ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode=mode) or image
            )
    image = image.convert(mode)
    image.info.clear()
    return image


def _in_eight_bits(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Converting alone would clip every shade above 255 to white.
        deep = image.convert("F")
        scale = 255 if image.mode == "F" else 1 / 257
        return deep.point(lambda shade: shade * scale).convert("L")
    if image.has_transparency_data:
        return image.convert("RGBA")
    return image if image.mode in ("RGB", "CMYK", "L") else image.convert("RGB")


def _encode(image: Image.Image, width: int) -> bytes:
    height = max(1, round(image.height * width / image.width))
    encoded = BytesIO()
    image.resize((width, height), Image.Resampling.LANCZOS).save(encoded, "WEBP", quality=82)
    return encoded.getvalue()
