"""Classify and compare file names. Extensions are lower case, with the dot."""

import unicodedata
from collections.abc import Iterable, Sequence


def _parse_extensions(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


RAW_EXTENSIONS = _parse_extensions(
    "3fr arw cr2 cr3 crw dcr dng erf fff iiq k25 kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl "
    "sr2 srf srw x3f"
)
# The formats that a camera saves together with a RAW file.
RAW_PAIR_EXTENSIONS = _parse_extensions("jpg jpeg jpe heic heif hif")
PHOTO_EXTENSIONS = (
    RAW_EXTENSIONS
    | RAW_PAIR_EXTENSIONS
    | _parse_extensions("apng avif bmp btf gif jfif jif mpo png tif tiff webp")
)
TAG_FILE_EXTENSIONS = (".txt", ".caption", ".tags")

# Formats that are not read, but reported.
OTHER_PICTURE_EXTENSIONS = _parse_extensions(
    "afphoto ari bpg cin dcm dds dpx eip exr fit fits flif gpr hdp hdr insp j2c j2k jls jp2 jpf "
    "jpx jxl jxr kra lfp ora pam pbm pcd pct pcx pfm pgf pgm pict pnm ppm psb psd pspimage qoi sgi "
    "svg tga wdp xcf"
)
VIDEO_EXTENSIONS = _parse_extensions(
    "3g2 3gp avi braw flv insv m2ts m4v mkv mov mp4 mpeg mpg mts mxf r3d webm wmv"
)
LABEL_EXTENSIONS = _parse_extensions("cos csv dop json jsonl mie on1 pp3 xml yaml yml")
UNREAD_EXTENSIONS = OTHER_PICTURE_EXTENSIONS | VIDEO_EXTENSIONS | LABEL_EXTENSIONS


def get_extension(name: str) -> str:
    """Return the suffix of `name` from its last dot, in lower case."""
    return name[name.rfind(".") :].lower()


def is_photo_name(name: str) -> bool:
    return get_extension(name) in PHOTO_EXTENSIONS


def is_camera_raw(name: str) -> bool:
    """Return whether `name` is a proprietary RAW file. DNG is an open format."""
    return (extension := get_extension(name)) in RAW_EXTENSIONS and extension != ".dng"


def describe_unread_media(paths: Iterable[str]) -> list[str]:
    """Return one message for the pictures in unsupported formats, and one for the videos."""
    pictures, videos = [], []
    for path in paths:
        if (extension := get_extension(path)) in OTHER_PICTURE_EXTENSIONS:
            pictures.append(path)
        elif extension in VIDEO_EXTENSIONS:
            videos.append(path)
    return [
        f"Not read: {format_file_group(group, noun)}. {remedy}"
        for group, noun, remedy in (
            (pictures, "picture", "The format is not supported; export as JPEG or TIFF."),
            (videos, "video", "Only still photos are supported."),
        )
        if group
    ]


def format_file_group(paths: Sequence[str], noun: str) -> str:
    """Return, for example, `3 videos (.mov, .mp4), such as /photos/a.mov`."""
    if len(paths) == 1:
        return f"the {noun} {paths[0]}"
    extensions = ", ".join(sorted(set(map(get_extension, paths))))
    return f"{len(paths):,} {noun}s ({extensions}), such as {min(paths)}"


def fold_file_name(name: str) -> str:
    """Return a comparison key that ignores case and Unicode normalization, as macOS does."""
    return unicodedata.normalize("NFC", name).lower()
