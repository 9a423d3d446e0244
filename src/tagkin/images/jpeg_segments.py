"""Reads a JPEG's headers, and its entropy-coded data in chunks that stay in the CPU's cache."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

START_OF_SCAN = 0xDA
END_OF_IMAGE = b"\xff\xd9"
CHUNK_BYTES = 2**18

_MARKER = re.compile(rb"\xff[^\x00\xff]")
_METADATA_MARKERS = {*range(0xE0, 0xF0), 0xFE}
_FIRST_READ_BYTES = 2**16


def iter_jpeg_segments(data: bytes) -> Iterator[tuple[int, int]]:
    """Yield the start and end offsets of the tables, the frame header and the first scan header."""
    end = 2
    while marker := _MARKER.search(data, end):
        start = marker.start()
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        if data[start + 1] not in _METADATA_MARKERS:
            yield start, end
        if data[start + 1] == START_OF_SCAN:
            return


def read_jpeg_header(file: BinaryIO) -> bytes:
    """Return a prefix of `file` that includes the first scan header, or else the whole file."""
    file.seek(0)
    data = b""
    while block := file.read(max(_FIRST_READ_BYTES, len(data))):
        data += block
        for start, end in iter_jpeg_segments(data):
            if data[start + 1] == START_OF_SCAN and max(end, start + 4) <= len(data):
                return data
    return data


def iter_scan_chunks(file: BinaryIO, start: int) -> Iterator[bytes]:
    """Yield the bytes from `start` up to the first EOI marker, without reading a trailer.

    No chunk ends inside a marker or a stuffed byte.
    """
    file.seek(start)
    carry = b""
    while block := file.read(CHUNK_BYTES):
        chunk = carry + block
        values = np.frombuffer(chunk, np.uint8)
        # `bytes.find` is slower, and holds the GIL.
        if (is_end_marker := (values[:-1] == 0xFF) & (values[1:] == 0xD9)).any():
            yield chunk[: is_end_marker.argmax()]
            return
        carry = b"\xff" if chunk[-1] == 0xFF else b""
        yield chunk.removesuffix(carry)
    yield carry


def iter_jpeg_data(file: BinaryIO) -> Iterator[bytes]:
    """Yield the tables and scans, excluding application segments, comments and trailing data."""
    header = read_jpeg_header(file)
    for start, end in iter_jpeg_segments(header):
        if header[start + 1] == START_OF_SCAN:
            yield from iter_scan_chunks(file, start)
        else:
            yield header[start:end]
