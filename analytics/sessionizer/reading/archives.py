"""bzip2 and xz files of several streams.

The standard library takes a later stream that fails at its start for trailing garbage, and ends
there in silence. Here anything but NUL padding must be a sound stream, as it must in gzip.
"""

import bz2
import lzma
from collections.abc import Callable
from io import BufferedReader, RawIOBase
from pathlib import Path
from typing import Any

_CHUNK_BYTES = 64 * 1024
# `xz -9` needs 65 MiB to unpack, but a file may ask for gigabytes.
_XZ_MEMORY_BYTES = 128 * 1024 * 1024


def open_bzip2(path: str) -> BufferedReader:
    return BufferedReader(_Streams(path, bz2.BZ2Decompressor))


def open_xz(path: str) -> BufferedReader:
    return BufferedReader(
        _Streams(path, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ, _XZ_MEMORY_BYTES))
    )


class _Streams(RawIOBase):
    def __init__(
        self, path: str, begin: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor]
    ) -> None:
        self._file = Path(path).open("rb")  # noqa: SIM115 - closed with this object
        self._begin = begin
        self._stream = begin()
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        self._file.close()
        super().close()

    def readinto(self, buffer: Any) -> int:
        room, data = memoryview(buffer), b""
        while len(room) and not data:
            packed = b""
            if self._stream.eof:
                if not (packed := self._after_padding()):
                    break
                self._stream = self._begin()
            elif self._stream.needs_input and not (packed := self._file.read(_CHUNK_BYTES)):
                raise EOFError
            data = self._stream.decompress(packed, len(room))
        room[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _after_padding(self) -> bytes:
        packed = self._stream.unused_data.lstrip(b"\0")
        while not packed and (chunk := self._file.read(_CHUNK_BYTES)):
            packed = chunk.lstrip(b"\0")
        return packed
