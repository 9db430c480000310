"""Pictures put into an EPUB, in formats that every e-reader shows."""

import logging
import shutil
from dataclasses import dataclass
from typing import IO
from zipfile import ZipFile, ZipInfo

from django.core.files.storage import default_storage
from PIL import Image

from core.images import Picture
from shop.publishing.models import Illustration

logger = logging.getLogger(__name__)

SUFFIXES = {"image/jpeg": "jpg", "image/png": "png", "image/gif": "gif"}


@dataclass(frozen=True)
class Packed:
    href: str
    content_type: str


class Pictures:
    """Each file goes in once, however many chapters show it. One that is lost is left out."""

    def __init__(self, archive: ZipFile, folder: str) -> None:
        self.archive, self.folder = archive, folder
        self.packed: dict[str, Packed] = {}

    def add_cover(self, cover: Picture) -> Packed | None:
        name = cover.paths[cover.size[0]]
        try:
            with default_storage.open(name) as file:
                return self._convert(file, "cover")
        except FileNotFoundError:
            logger.error("A cover is missing: %s", name)
            return None

    def add(self, illustration: Illustration) -> Packed | None:
        name, kind = illustration.file.name or "", illustration.content_type
        if name not in self.packed:
            stem = f"picture-{len(self.packed) + 1}"
            try:
                with illustration.file.open("rb") as file:
                    is_common = kind in SUFFIXES
                    packed = (
                        self._copy(file, stem, kind) if is_common else self._convert(file, stem)
                    )
            except FileNotFoundError:
                logger.error("An illustration is missing: %s", name)
                return None
            self.packed[name] = packed
        return self.packed[name]

    def _copy(self, file: IO[bytes], stem: str, content_type: str) -> Packed:
        packed, entry = self._new_entry(stem, content_type)
        with entry:
            shutil.copyfileobj(file, entry)
        return packed

    def _convert(self, file: IO[bytes], stem: str) -> Packed:
        with Image.open(file) as image:
            is_opaque = not image.has_transparency_data
            packed, entry = self._new_entry(stem, "image/jpeg" if is_opaque else "image/png")
            with entry:
                if is_opaque:
                    image.convert("RGB").save(entry, "JPEG", quality=90)
                else:
                    image.convert("RGBA").save(entry, "PNG")
        return packed

    def _new_entry(self, stem: str, content_type: str) -> tuple[Packed, IO[bytes]]:
        """Stored as it is: a picture is compressed already."""
        packed = Packed(f"images/{stem}.{SUFFIXES[content_type]}", content_type)
        return packed, self.archive.open(ZipInfo(f"{self.folder}/{packed.href}"), "w")
