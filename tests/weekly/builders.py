"""Helpers that read and edit a library as another program would."""

import shutil
from pathlib import Path

from tagkin.demo import build_xmp_packet
from tagkin.sources.registry import read_source


def move_into(directory, parent):
    return Path(shutil.move(directory, parent))


def list_sidecars(directory):
    return sorted(directory.rglob("*.xmp"))


def read_unconfirmed(directory):
    """Return the unconfirmed keywords of each photo that has any, by file name."""
    photos = read_source(directory).photos
    return {Path(photo.path).name: set(photo.unconfirmed) for photo in photos if photo.unconfirmed}


def write_keywords(photo, keywords):
    Path(f"{photo}.xmp").write_bytes(build_xmp_packet(keywords))
