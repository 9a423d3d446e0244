"""Parse JPEG segments and TIFF directories. Corrupt input raises `struct.error`."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from tagkin.filesystem.splices import read_at

JPEG_SIGNATURE = b"\xff\xd8"
TIFF_SIGNATURES = (b"II*\0", b"MM\0*")
_START_OF_SCAN = 0xDA


def iter_jpeg_segments(file: BinaryIO) -> Iterator[tuple[int, int, int]]:
    """Yield the marker, offset and total length of each segment before the image data."""
    offset = 2
    while True:
        prefix, marker, length = struct.unpack(">BBH", read_at(file, offset, 4))
        if prefix != 0xFF:
            raise struct.error("no marker")
        if marker == _START_OF_SCAN:
            return
        if marker != 0xFF:  # 0xFF is a fill byte.
            yield marker, offset, length + 2
        offset += 1 if marker == 0xFF else length + 2


class TiffEntry(NamedTuple):
    """An IFD entry. `offset` holds the values themselves if they fit in four bytes."""

    tag: int
    field_type: int
    value_count: int
    offset: int


class TiffDirectory:
    """The first image file directory (IFD) of the TIFF structure at offset `base`."""

    def __init__(self, file: BinaryIO, base: int) -> None:
        self.byte_order = "<" if read_at(file, base, 4).startswith(b"II") else ">"
        self.offset = base + self.unpack("I", file.read(4))[0]
        (entry_count,) = self.unpack("H", read_at(file, self.offset, 2))
        self.entries = [TiffEntry(*self.unpack("HHII", file.read(12))) for _ in range(entry_count)]
        (self._next_offset,) = self.unpack("I", file.read(4))

    def unpack(self, layout: str, data: bytes) -> tuple[int, ...]:
        return struct.unpack(self.byte_order + layout, data)

    def pack(self, layout: str, *numbers: int) -> bytes:
        return struct.pack(self.byte_order + layout, *numbers)

    def serialize_with_entry(self, new_entry: TiffEntry) -> bytes:
        """Return the directory's bytes with `new_entry` added, replacing any entry with its tag."""
        entries = sorted(
            [*(entry for entry in self.entries if entry.tag != new_entry.tag), new_entry]
        )
        rows = b"".join(self.pack("HHII", *entry) for entry in entries)
        return self.pack("H", len(entries)) + rows + self.pack("I", self._next_offset)
