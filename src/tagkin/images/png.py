"""Decodes large true-color PNG files with libspng, which takes half of Pillow's time."""

from typing import BinaryIO

from PIL import Image

# Smaller images decode too quickly to amortize importing imagecodecs.
_MIN_PIXELS = 2_000_000
_OUTPUT_ROWS_PER_STRIP = 16


def decode_large_png(file: BinaryIO, header: Image.Image, factor: int) -> Image.Image | None:
    """Return the image reduced by `factor`, or None if Pillow has to decode it."""
    if (
        header.mode not in ("RGB", "RGBA")
        or "transparency" in header.info
        or header.width * header.height < _MIN_PIXELS
    ):
        return None
    import imagecodecs

    file.seek(0)
    try:
        pixels = imagecodecs.spng_decode(file.read())
    except imagecodecs.SpngError, ValueError:
        return None
    if pixels.shape != (header.height, header.width, len(header.mode)):
        return None
    image = Image.new(header.mode, (-(-header.width // factor), -(-header.height // factor)))
    # Strips avoid a second copy of the whole image.
    for row in range(0, image.height, _OUTPUT_ROWS_PER_STRIP):
        strip = pixels[factor * row : factor * (row + _OUTPUT_ROWS_PER_STRIP)]
        if strip.itemsize == 2:
            strip = (strip >> 8).astype("uint8")
        image.paste(Image.fromarray(strip).reduce(factor), (0, row))
    return image
