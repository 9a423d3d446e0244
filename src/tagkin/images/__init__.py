"""Decodes photos to upright 8-bit sRGB, and computes fingerprints that ignore metadata edits.

The format is detected from the content. Orientation comes from a sidecar, else from Exif, else from
embedded XMP; in HEIC and AVIF, `irot` and `imir` take precedence over the last two. Transparency is
composited over white. PQ and HLG map 203 cd/m² to white and compress highlights, and gain maps are
ignored. Floating-point color without a profile is sRGB, or linear light if it exceeds 1.

The preview inside a RAW file, a HEIC or a camera's JPEG is decoded instead if it is large enough.
A JPEG's preview must also have the photo's aspect ratio and match its top edge. A truncated JPEG is
unreadable if it lacks over a quarter of its picture. A TIFF has at most 4 GiB of samples.

The fingerprint of camera RAW other than DNG hashes the embedded preview, which editors preserve.
A change of the orientation tag keeps a photo's identity and changes its appearance hash.
"""

from tagkin.images.decoder import read_image
from tagkin.images.fingerprint import Fingerprint, compute_fingerprint
from tagkin.images.image_file import MAX_FILE_BYTES, MAX_PIXELS

__all__ = ["MAX_FILE_BYTES", "MAX_PIXELS", "Fingerprint", "compute_fingerprint", "read_image"]
