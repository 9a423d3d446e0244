"""Decodes a baseline JPEG at 1/8 scale from the DC coefficient of each block.

At this scale libjpeg spends most of its time decoding AC coefficients that it discards. This
decoder skips them, several per table lookup. Section numbers refer to ITU T.81.
"""

from functools import lru_cache
from typing import BinaryIO

import numpy as np
from numba import njit
from numpy.typing import NDArray
from PIL import Image

from tagkin.images.jpeg_segments import (
    CHUNK_BYTES,
    iter_jpeg_segments,
    iter_scan_chunks,
    read_jpeg_header,
)

_SOF0, _DHT, _SOS, _DQT, _DRI = 0xC0, 0xC4, 0xDA, 0xDB, 0xDD
_LUMA_SAMPLING_FACTORS = {(1, 1), (2, 1), (1, 2), (2, 2)}
_LOOKUP_BITS = 12
_END_OF_BLOCK = 64
_INVALID = 255
_LOW_BITS = np.uint64(0x0101010101010101)
# Bounds are checked once per minimum coded unit (MCU), whose six blocks take fewer bytes.
_PADDING_BYTES = 2048

type _HuffmanTables = tuple[tuple[bytes, bytes], ...]
"""The DC table and the AC table of each component, as stored in the file."""


def decode_jpeg_dc(file: BinaryIO, image: Image.Image) -> Image.Image | None:
    """Decode `file`, whose parsed header is `image`; return None unless valid baseline YCbCr."""
    layers = getattr(image, "layer", [])
    sampling = [(h_factor, v_factor) for _, h_factor, v_factor, _ in layers]
    if (
        [layer[0] for layer in layers] != [1, 2, 3]
        or image.info.get("adobe_transform", 1) != 1
        or sampling[0] not in _LUMA_SAMPLING_FACTORS
        or sampling[1:] != [(1, 1), (1, 1)]
    ):
        return None
    try:
        tables, restart_interval, scan_start = _parse_segments(read_jpeg_header(file))
        codes, skip_table = _build_lookups(tables)
        dc_quantizers = [image.quantization[layer[3]][0] for layer in layers]  # type: ignore[attr-defined]
    except KeyError, IndexError, ValueError:
        return None
    h_factor, v_factor = sampling[0]
    columns, rows = -(-image.width // (8 * h_factor)), -(-image.height // (8 * v_factor))
    means = np.empty((rows * columns, h_factor * v_factor + 2), np.uint8)
    # The bit position, the next MCU, and the DC predictor of each component.
    state = np.zeros(5, np.int64)
    stream, n_bytes = np.zeros(CHUNK_BYTES + 2 * _PADDING_BYTES + 16, np.uint8), 0

    def decode_until(end: int) -> bool:
        quantizers = np.array(dc_quantizers)
        return _decode_mcus(
            stream, end, codes, skip_table, quantizers, restart_interval, state, means
        )

    for chunk in iter_scan_chunks(file, scan_start):
        n_bytes += _remove_byte_stuffing(np.frombuffer(chunk, np.uint8), stream[n_bytes:])
        if not decode_until(8 * (n_bytes - _PADDING_BYTES)):
            return None
        n_consumed = int(state[0]) >> 3
        if (n_bytes := n_bytes - n_consumed) > _PADDING_BYTES:  # Data follows the last MCU.
            return None
        stream[:n_bytes] = stream[n_consumed : n_consumed + n_bytes]
        state[0] &= 7
    if not (
        decode_until(8 * n_bytes) and state[1] == len(means) and 0 <= 8 * n_bytes - state[0] < 8
    ):
        return None
    pixels = np.empty((-(-image.height // 8), -(-image.width // 8), 3), np.uint8)
    _convert_to_rgb(means, h_factor - 1, v_factor - 1, pixels)
    return Image.fromarray(pixels)


def _parse_segments(data: bytes) -> tuple[_HuffmanTables, int, int]:
    """Return the Huffman tables, the restart interval and the offset of the scan data (B.2)."""
    tables, restart_interval = {}, 0
    for start, end in iter_jpeg_segments(data):
        marker, body = data[start + 1], data[start + 4 : end]
        if marker == _DHT:
            while body:
                length = 17 + sum(body[1:17])
                tables[body[0]], body = body[1:length], body[length:]
        elif marker == _DRI:
            restart_interval = int.from_bytes(body[:2])
        elif marker == _SOS and (body[0], *body[1:7:2], *body[7:]) == (3, 1, 2, 3, 0, 63, 0):
            pairs = tuple((tables[n >> 4], tables[16 + n % 16]) for n in body[2:7:2])
            return pairs, restart_interval, end
        elif marker != _DQT and (marker, body[0]) != (_SOF0, 8):
            break
    raise ValueError("not one baseline scan")


@lru_cache(maxsize=4)  # A camera uses the same tables for all of its photos.
def _build_lookups(tables: _HuffmanTables) -> tuple[NDArray[np.int16], NDArray[np.int32]]:
    codes = np.zeros((3, 2, 2**16), np.int16)
    for component, kind in np.ndindex(3, 2):
        _fill_huffman_lookup(tables[component][kind], codes[component, kind])
    return codes, _build_skip_table(codes[:, 1])


def _fill_huffman_lookup(table: bytes, lookup: NDArray[np.int16]) -> None:
    """Map each 16-bit word to `length << 8 | symbol` of its prefix code, if any (annex C)."""
    lengths = np.repeat(np.arange(1, 17), list(table[:16]))
    spans = 1 << (16 - lengths)
    if spans.sum() > 2**16 or len(lengths) != len(table) - 16:
        raise ValueError("not a prefix code")
    entries = (lengths << 8 | np.frombuffer(table[16:], np.uint8)).astype(np.int16)
    lookup[: spans.sum()] = np.repeat(entries, spans)


@njit(cache=True, nogil=True, inline="always")
def _load_word(data: NDArray[np.uint8], start: np.uint64) -> np.uint64:
    """Return eight bytes as a big-endian integer. LLVM compiles the loop to one load."""
    word = np.uint64(0)
    for offset in range(8):
        word = word << np.uint64(8) | np.uint64(data[start + np.uint64(offset)])
    return word


@njit(cache=True, nogil=True)
def _remove_byte_stuffing(scan: NDArray[np.uint8], stream: NDArray[np.uint8]) -> int:
    """Copy `scan` to `stream` without the zero after each 0xFF, and return the copied length."""
    n_read, n_kept, n_bytes = np.uint64(0), np.uint64(0), np.uint64(len(scan))
    one, word_bytes = np.uint64(1), np.uint64(8)
    while n_read < n_bytes:
        if n_read + word_bytes <= n_bytes:
            word = np.uint64(0)
            for offset in range(8):
                word |= np.uint64(scan[n_read + np.uint64(offset)]) << np.uint64(8 * offset)
            for offset in range(8):
                stream[n_kept + np.uint64(offset)] = word >> np.uint64(8 * offset)
            # The lowest set bit of `flags` is in the first byte that equals 0xFF.
            flags = (~word - _LOW_BITS) & word & _LOW_BITS << np.uint64(7)
            if not flags:
                n_read, n_kept = n_read + word_bytes, n_kept + word_bytes
                continue
            n_copied = ((flags ^ (flags - one)) & _LOW_BITS) * _LOW_BITS >> np.uint64(56)
        else:
            stream[n_kept], n_copied = scan[n_read], one
        n_read, n_kept = n_read + n_copied, n_kept + n_copied
        if n_read < n_bytes and scan[n_read - one] == 0xFF and scan[n_read] == 0:
            n_read += one
    return np.int64(n_kept)  # type: ignore[return-value]


@njit(cache=True, nogil=True, inline="always")
def _get_ac_advance(code: int) -> tuple[int, int]:
    """Return the bits and coefficients that an AC code and its value consume (F.1.2.2)."""
    zero_run, size = code >> 4 & 15, code & 15
    return (code >> 8) + size, zero_run + 1 if size or zero_run == 15 else _END_OF_BLOCK


@njit(cache=True, nogil=True)
def _build_skip_table(codes: NDArray[np.int16]) -> NDArray[np.int32]:
    """Map each window of `_LOOKUP_BITS` bits to the total advance of its complete AC codes.

    An entry packs, from the low byte up: bits, coefficients, and coefficients before the last code.
    """
    skip_table = np.empty((len(codes), 1 << _LOOKUP_BITS), np.int32)
    for component, window in np.ndindex(skip_table.shape):
        bits, n_coefficients, before_last = 0, 0, _INVALID
        while bits < _LOOKUP_BITS and n_coefficients < _END_OF_BLOCK:
            code = int(codes[component, window << (16 - _LOOKUP_BITS + bits) & 0xFFFF])
            if code == 0 or bits + (code >> 8) > _LOOKUP_BITS:
                break
            n_bits, n_skipped = _get_ac_advance(code)
            bits, n_coefficients, before_last = (
                bits + n_bits,
                n_coefficients + n_skipped,
                n_coefficients,
            )
        skip_table[component, window] = bits | n_coefficients << 8 | before_last << 16
    return skip_table


@njit(cache=True, nogil=True, inline="always")
def _peek_bits(stream: NDArray[np.uint8], position: int) -> np.uint64:
    """Return at least 57 bits starting at bit `position`, most significant bit first."""
    return _load_word(stream, np.uint64(position >> 3)) << np.uint64(position & 7)


@njit(cache=True, nogil=True)
def _decode_mcus(
    stream: NDArray[np.uint8],
    end: int,
    codes: NDArray[np.int16],
    skip_table: NDArray[np.int32],
    dc_quantizers: NDArray[np.int64],
    restart_interval: int,
    state: NDArray[np.int64],
    means: NDArray[np.uint8],
) -> bool:
    """Store the block means of each MCU that starts before the bit `end` in its row of `means`.

    Updates `state`. Returns False if the stream is invalid.
    """
    n_mcus, n_blocks = means.shape
    position, mcu, dc_predictors = state[0], state[1], state[2:]
    while mcu < n_mcus and position < end:
        if restart_interval and mcu and mcu % restart_interval == 0:
            byte = (position + 7) >> 3
            if stream[byte] != 0xFF or stream[byte + 1] != 0xD0 + (mcu // restart_interval - 1) % 8:
                return False
            position = 8 * (byte + 2)
            dc_predictors[:] = 0
        for block in range(n_blocks):
            component = np.uint64(max(0, block - n_blocks + 3))
            word = _peek_bits(stream, position)
            code = int(codes[component, 0, word >> np.uint64(48)])
            length, size = code >> 8, code & 255
            if code == 0 or size > 11:
                return False
            value = np.int64(word >> np.uint64(64 - length - size)) & ((1 << size) - 1)
            dc_predictors[component] += value if 2 * value >> size else value + 1 - (1 << size)
            block_mean = (dc_predictors[component] * dc_quantizers[component] + 4 >> 3) + 128
            means[mcu, block] = min(255, max(0, block_mean))
            position += length + size
            word <<= np.uint64(length + size)

            n_coefficients = 1
            while n_coefficients < 64:
                # Load the next word first, so that the load overlaps the table lookup.
                next_word = _peek_bits(stream, position)
                skip = int(skip_table[component, word >> np.uint64(64 - _LOOKUP_BITS)])
                n_bits, n_skipped = skip & 255, skip >> 8 & 255
                if (
                    n_coefficients + (skip >> 16) >= 64
                ):  # A long code, or the block ends inside the window.
                    code = int(codes[component, 1, next_word >> np.uint64(48)])
                    if code == 0:
                        return False
                    n_bits, n_skipped = _get_ac_advance(code)
                word = next_word << np.uint64(n_bits)
                position += n_bits
                n_coefficients += n_skipped
        mcu += 1
    state[0], state[1] = position, mcu
    return True


@njit(cache=True, nogil=True)
def _convert_to_rgb(
    means: NDArray[np.uint8], h_shift: int, v_shift: int, pixels: NDArray[np.uint8]
) -> None:
    """Fill `pixels` by JFIF's equations. The shifts are 1 where the chroma is subsampled."""
    height, width, _ = pixels.shape
    n_columns = (width + h_shift) >> h_shift
    for y in range(height):
        for x in range(width):
            mcu = np.uint64((y >> v_shift) * n_columns + (x >> h_shift))
            luma = int(means[mcu, np.uint64((y & v_shift) << h_shift | x & h_shift)])
            blue, red = int(means[mcu, -2]) - 128, int(means[mcu, -1]) - 128
            pixels[y, x, 0] = min(255, max(0, luma + (91881 * red + 32768 >> 16)))
            pixels[y, x, 1] = min(255, max(0, luma + (32768 - 22554 * blue - 46802 * red >> 16)))
            pixels[y, x, 2] = min(255, max(0, luma + (116130 * blue + 32768 >> 16)))
