"""Every fact about each photo app, as data. This module imports neither lxml nor NumPy."""

from dataclasses import dataclass
from typing import Literal

from tagkin.errors import InputError


@dataclass(frozen=True, kw_only=True)
class AppProfile:
    """How a photo app finds, reads and rewrites keywords."""

    name: str
    title: str
    steps: str
    """What the user does in the app before and after `apply`."""
    remaining_steps: str = ""
    """What is left to do after `apply`, if `steps` also has something to do before it."""
    untagged_advice: str = ""
    """How to make the app write its keywords to the files."""
    preferred_sidecar: Literal["long", "short"] | None
    """The name that takes precedence if `x.ext.xmp` and `x.xmp` both exist. None: the newer."""
    reuses_short_sidecar: bool = False
    """Whether the app reads `x.xmp` when there is no `x.ext.xmp`."""
    sidecars_for_raw_only: bool = False
    """Whether the app reads only `x.xmp`, only for camera RAW, and embedded XMP otherwise."""
    keyword_field: str
    """The XMP field that the app reads first."""
    leaves_stale_fields: bool = False
    """Whether the app rewrites only `keyword_field` (with dc:subject, if that is hierarchical)."""
    separator: str | None = None
    """A character at which the app splits a keyword in `keyword_field`."""
    max_sidecar_bytes: int | None = None
    sidecar_hides_embedded_xmp: bool = False
    """Whether the app ignores a photo's embedded XMP once it has a sidecar."""
    save_remedy: str = ""
    """How to save the app's unsaved metadata to the files, as a clause of a message."""
    requires_saved_xmp: bool = False
    """Whether only XMP that the app has saved may be changed: reading it replaces all edits."""


APP_PROFILES = {
    profile.name: profile
    for profile in (
        AppProfile(
            name="lightroom",
            title="Lightroom Classic",
            steps="1. In Lightroom, select the photos and choose Metadata > Save Metadata to Files."
            "\n2. Apply the keywords, and edit nothing in Lightroom until the next step is done."
            "\n3. Choose Metadata > Read Metadata from Files. It replaces any unsaved edits.",
            remaining_steps="In Lightroom, select the photos and choose Metadata > Read Metadata "
            "from Files, before you edit them. It replaces any unsaved edits.",
            untagged_advice="In Lightroom Classic, select the photos and choose Metadata > Save "
            "Metadata to File, or give tagkin the .lrcat catalog instead of the directory.",
            preferred_sidecar="short",
            sidecars_for_raw_only=True,
            keyword_field="lr:hierarchicalSubject",
            leaves_stale_fields=True,
            save_remedy="choose Metadata > Save Metadata to Files",
            requires_saved_xmp=True,
        ),
        AppProfile(
            name="digikam",
            title="digiKam",
            steps='In digiKam, turn on "Read from sidecar files" under Settings > Configure digiKam'
            " > Metadata > Sidecars. Afterwards, choose Album > Reread Metadata From Files.",
            untagged_advice="In digiKam, tick Tags under Settings > Configure digiKam > Metadata, "
            "then choose Album > Write Metadata to Files.",
            preferred_sidecar="short",
            keyword_field="digiKam:TagsList",
            sidecar_hides_embedded_xmp=True,
            save_remedy="turn on writing tags and choose Album > Write Metadata to Files",
            separator="/",
        ),
        AppProfile(
            name="darktable",
            title="darktable",
            steps='In darktable, turn on "look for updated XMP files on startup" under preferences '
            "> storage, and close it before you apply. When it next starts, keep the XMP files. "
            "Otherwise it overwrites them.",
            remaining_steps='Start darktable with "look for updated XMP files on startup" turned '
            "on, and keep the XMP files. Otherwise it overwrites them.",
            preferred_sidecar="long",
            keyword_field="lr:hierarchicalSubject",
            leaves_stale_fields=True,
            separator=",",
            save_remedy="select the photos and choose history stack > write sidecar files",
        ),
        AppProfile(
            name="immich",
            title="Immich",
            steps="Afterwards, in Immich's administration, run the job Sidecar metadata with "
            "Discover for new sidecars and with Sync for changed ones. After --embed, select the "
            "photos and choose Refresh metadata.",
            preferred_sidecar="long",
            reuses_short_sidecar=True,
            keyword_field="digiKam:TagsList",
            leaves_stale_fields=True,
            separator="/",
        ),
        AppProfile(
            name="photoprism",
            title="PhotoPrism",
            steps="Afterwards, start indexing in PhotoPrism under Library > Index. After --embed, "
            "choose Complete Rescan.",
            preferred_sidecar=None,
            reuses_short_sidecar=True,
            keyword_field="dc:subject",
            max_sidecar_bytes=2**20,
        ),
    )
}
APP_NAMES = tuple(APP_PROFILES)


def get_app_profile(name: str | None) -> AppProfile:
    """Return the profile of `name`. There is no default, since apps read different files."""
    if name not in APP_PROFILES:
        problem = (
            f"{name!r} is no known app" if name else "Each app reads keywords from other files"
        )
        raise InputError(
            f"{problem}. The choice is remembered for this library.",
            remedy=f"Give --app with one of {', '.join(APP_NAMES)}.",
        )
    return APP_PROFILES[name]
