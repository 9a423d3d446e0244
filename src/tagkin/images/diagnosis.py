"""Names the cause for which a file cannot be decoded."""

import re

from tagkin.filesystem.file_types import RAW_EXTENSIONS, get_extension

JPEG_SIGNATURE = b"\xff\xd8"
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_SUPPORTED_FORMATS = {
    rb"\xff\xd8": "JPEG",
    rb"\x89PNG": "PNG",
    rb"II[*+]\0|MM\0[*+]": "TIFF",
    rb"RIFF....WEBP": "WebP",
    rb"GIF8": "GIF",
    rb"BM....\0\0": "BMP",
    rb"....ftyp(?:hei|hev|mif|msf|avi[fs])": "HEIF or AVIF",
}
_UNSUPPORTED_FORMATS = {
    rb"8BPS": "a Photoshop document",
    rb"\xff\x0a|\0\0\0\x0cJXL ": "a JPEG XL image",
    rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51": "a JPEG 2000 image",
    rb"II\xbc": "a JPEG XR image",
    rb"v/1\x01": "an OpenEXR image",
    rb"#\?(?:RADIANCE|RGBE)": "a Radiance HDR image",
    rb"gimp xcf": "a GIMP document",
    rb"P[1-7fF]\s": "a Netpbm image",
    rb"qoif": "a QOI image",
    rb"%PDF": "a PDF document",
    rb".{128}DICM": "a DICOM image",
    rb"....ftyp(?:qt|mp4|iso|M4V|3gp|avc|XAVC)|RIFF....AVI |\x1aE\xdf\xa3": "a video",
    rb"(?i)\s*<(?:!doctype html|html)": "a web page",
    rb"\s*<.*<svg|<svg": "an SVG drawing",
    rb"version https://git-lfs": "a Git LFS pointer",
}
_UNSUPPORTED_FEATURE = re.compile(
    r"unsupported|not supported|not implemented|requires the|no decoding plugin", re.IGNORECASE
)


def find_unsupported_format(header: bytes) -> str | None:
    """Return the cause to report if `header` starts a file of a known but unsupported format."""
    name = _match_signature(_UNSUPPORTED_FORMATS, header)
    return name and f"it is {name}, which tagkin does not read; export it as JPEG or TIFF"


def describe_unreadable_file(path: str, header: bytes) -> str:
    """Return the cause for a file that no decoder accepts. `header` is its first bytes."""
    if cause := find_unsupported_format(header):
        return cause
    if get_extension(path) in RAW_EXTENSIONS:
        return "LibRaw does not support this camera or compression, or the file is damaged"
    if name := _match_signature(_SUPPORTED_FORMATS, header):
        return f"it is a variant of {name} that the decoder does not support, or it is damaged"
    return "it is damaged, or in no known image format"


def describe_decoder_error(error: Exception) -> str:
    """Return the cause for an exception that a decoder raised."""
    if system_message := getattr(error, "strerror", None):
        return str(system_message)
    message = str(error).strip()
    if isinstance(error, NotImplementedError) or _UNSUPPORTED_FEATURE.search(message):
        return f"it uses a feature that the decoder does not support ({message})"
    return f"it is damaged ({message})"


def _match_signature(names: dict[bytes, str], header: bytes) -> str | None:
    return next((names[pattern] for pattern in names if re.match(pattern, header, re.DOTALL)), None)
