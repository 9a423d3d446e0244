"""File edits as replaced byte ranges, so that the undo record of a large photo stays small."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

_BLOCK_BYTES = 2**20


class Splice(NamedTuple):
    """Replaces the `length` bytes at `offset` with `data`."""

    offset: int
    length: int
    data: bytes


def iter_spliced_blocks(file: BinaryIO, splices: Sequence[Splice]) -> Iterator[bytes]:
    """Yield the bytes of `file` with `splices` applied, which must be sorted and disjoint."""
    position = 0
    for offset, length, data in [*splices, Splice(file.seek(0, 2), 0, b"")]:
        file.seek(position)
        for start in range(position, offset, _BLOCK_BYTES):
            yield file.read(min(_BLOCK_BYTES, offset - start))
        yield data
        position = offset + length


def invert_splices(file: BinaryIO, splices: Sequence[Splice]) -> tuple[Splice, ...]:
    """Return the splices that turn the spliced file back into `file`."""
    inverse, shift = [], 0
    for offset, length, data in splices:
        inverse.append(Splice(offset + shift, len(data), read_at(file, offset, length)))
        shift += len(data) - length
    return tuple(inverse)


def read_at(file: BinaryIO, offset: int, length: int) -> bytes:
    """Read up to `length` bytes at `offset`."""
    file.seek(offset)
    return file.read(length)
