"""Infer which app saved an XMP packet, and so which keyword field it has edited."""

from tagkin.apps.profiles import APP_PROFILES, AppProfile
from tagkin.metadata import xmp
from tagkin.metadata.xmp import Element, qualify_name

_CAMERA_RAW = "{http://ns.adobe.com/camera-raw-settings/1.0/}"
_HAS_SETTINGS = f"{_CAMERA_RAW}HasSettings"
# Cameras and drones write these themselves.
_WRITTEN_BY_CAMERAS = {
    _CAMERA_RAW + name for name in ("Version", "HasSettings", "HasCrop", "AlreadyApplied")
}
_SIDECAR_FOR_EXTENSION = qualify_name("photoshop:SidecarForExtension")
_AGENT_FIELDS = (
    qualify_name("xmp:CreatorTool"),
    "{http://ns.adobe.com/xap/1.0/sType/ResourceEvent#}softwareAgent",
)
_DARKTABLE_VERSION = qualify_name("darktable:xmp_version")


def is_saved_by_lightroom(root: Element) -> bool:
    """Return whether the XMP names Lightroom, or has fields that only it and Camera Raw write."""
    has_develop_fields = False
    for node in root.iter("{*}*"):
        for name, value in [(node.tag, node.text), *node.attrib.items()]:
            if name == _SIDECAR_FOR_EXTENSION or (
                name in _AGENT_FIELDS and "Lightroom" in str(value)
            ):
                return True
            if str(name).startswith(_CAMERA_RAW) and name not in _WRITTEN_BY_CAMERAS:
                has_develop_fields = True
    if has_settings := xmp.read_fields(root, (_HAS_SETTINGS,)).get(_HAS_SETTINGS):
        return has_settings[0].lower() == "true"
    return has_develop_fields


def infer_edited_field(root: Element, app: str | None, *, is_embedded: bool = False) -> str | None:
    """Return the keyword field that was rewritten last without the others, or None if unknown.

    That is the field of the packet's last writer, or else of the library's `app`. If the two
    differ, either may have the newer keywords, and the result is None.
    """
    if next(root.iter(xmp.TAGS_LIST), None) is None:
        return None
    profile = APP_PROFILES[app] if app else None
    if writer := _detect_last_writer(root):
        is_conflicting = profile and profile.keyword_field != writer.keyword_field
        return None if is_conflicting else qualify_name(writer.keyword_field)
    if profile is None or not profile.leaves_stale_fields:
        return None
    if is_embedded and not profile.sidecars_for_raw_only:  # The app writes only sidecars.
        return None
    field = qualify_name(profile.keyword_field)
    own_fields = (field,) if field == xmp.TAGS_LIST else (field, xmp.SUBJECT)
    return field if xmp.read_fields(root, own_fields) else None


def _detect_last_writer(root: Element) -> AppProfile | None:
    """Every XMP toolkit overwrites `x:xmptk`. tagkin does not."""
    toolkit = root.get(qualify_name("x:xmptk"), "")
    if toolkit.startswith("Adobe XMP Core") and is_saved_by_lightroom(root):
        return APP_PROFILES["lightroom"]
    if "Exiv2" in toolkit and xmp.read_fields(root, (_DARKTABLE_VERSION,)):
        return APP_PROFILES["darktable"]
    # Immich writes one empty item when a photo's last tag is removed.
    items = [item for field in root.iter(xmp.TAGS_LIST) for item in field.iter(xmp.ITEM)]
    return APP_PROFILES["immich"] if list(map(xmp.get_text, items)) == [""] else None
