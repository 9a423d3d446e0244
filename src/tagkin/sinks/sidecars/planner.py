"""Create the drafts for one shot and one app. Both the preview and the write use them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from tagkin.apps.databases.unsaved_data import UnsavedDataCheck
from tagkin.apps.profiles import AppProfile
from tagkin.apps.shot_reader import FileMetadata, ReadErrors, read_shot_files
from tagkin.apps.sidecars import get_short_sidecar_path
from tagkin.apps.xmp_writers import is_saved_by_lightroom
from tagkin.errors import InputError, UnreadablePhotoError, WriteSkippedError
from tagkin.filesystem.shots import PhotoFile, Shot
from tagkin.keywords import fold_keyword, get_leaf
from tagkin.keywords.lists import deduplicate_keywords, drop_flattened_levels
from tagkin.metadata import xmp
from tagkin.metadata.embedded import (
    find_unread_keywords,
    parse_embedded_metadata,
    read_embedded_metadata,
)
from tagkin.metadata.tag_files import read_tag_file
from tagkin.metadata.xmp_embedding import supports_embedding
from tagkin.metadata.xmp_metadata import Metadata
from tagkin.sinks.results import Change, Request, Skip, skip_on_error
from tagkin.sinks.sidecars.drafts import Document, Draft, create_draft, read_document
from tagkin.sinks.sidecars.file_replacement import check_writable
from tagkin.sinks.sidecars.initial_content import create_initial_xmp
from tagkin.sinks.sidecars.keyword_edit import WRITTEN_FIELDS, Edit, compute_edit
from tagkin.sinks.sidecars.targets import Target, select_targets

_UNREADABLE_WARNING = (
    "the metadata inside the photo cannot be read, so the sidecar may hide some of it"
)


@dataclass(frozen=True)
class ShotPlanner:
    """Creates drafts for the photos below `directory`."""

    directory: str
    app: AppProfile
    embed: bool

    @cached_property
    def _unsaved_data_check(self) -> UnsavedDataCheck:
        return UnsavedDataCheck(self.app, self.directory)

    def create_drafts(
        self,
        shot: Shot,
        shared: set[str],
        request: Request,
        skipped: list[Skip],
        previews: Mapping[str, Change] | None = None,
    ) -> list[Draft]:
        """Return a draft for each file that must change; append unwritable ones to `skipped`.

        `shared` has the sidecars that other shots read too. `previews` maps files to their
        previewed changes: keywords are then copied between fields only as previewed.
        """
        errors = ReadErrors()
        files = read_shot_files(shot, self.app.name, errors)
        if errors.is_transient:
            skipped += [Skip(path, cause) for path, cause in errors.causes.items()]
            return []
        drafts: list[Draft] = []
        has_failed: dict[str, bool] = {}
        for file, effective in files.items():
            for target in select_targets(file, effective, shot, shared, self.app, self.embed):
                if target.path not in has_failed:
                    has_failed[target.path] = True
                    preview = previews.get(target.path) if previews else None
                    with skip_on_error(target.path, skipped):
                        if draft := self._create_draft(file, target, files, request, preview):
                            drafts.append(draft)
                        has_failed[target.path] = False
                if has_failed[target.path]:
                    break  # The failed target would override the remaining ones.
        if request.remove:
            for path in dict.fromkeys(path for file in shot for path in file.tag_files):
                with suppress(InputError, OSError):
                    if listed := _format_matches(request.remove, read_tag_file(path)):
                        reason = f"tag files are never changed; remove {listed} from it"
                        skipped.append(Skip(path, reason))
        return drafts

    def _create_draft(
        self,
        file: PhotoFile,
        target: Target,
        files: dict[PhotoFile, FileMetadata],
        request: Request,
        preview: Change | None,
    ) -> Draft | None:
        document = read_document(file.path, target.path, self.app.name)
        if not (edit := compute_edit(request, _get_current_keywords(file, document, files))):
            return None
        if target.skip_reason:
            raise WriteSkippedError(target.skip_reason)
        if (
            target.is_read_by_app
            and self.app.requires_saved_xmp
            and (document.root is None or not is_saved_by_lightroom(document.root))
        ):
            raise WriteSkippedError(
                f"{self.app.title} has never saved metadata to it, so reading it back could "
                f"replace your edits; {self.app.save_remedy}, and apply again"
            )
        for other, effective in files.items():
            # The files of a RAW+JPEG pair can share a sidecar, also one that does not exist yet.
            is_affected = other == file or target.path == get_short_sidecar_path(other.path)
            hides_embedded = target.path == other.path or effective.sidecar is None
            if is_affected and hides_embedded and (cause := find_unread_keywords(other.path)):
                raise WriteSkippedError(
                    f"new keywords would hide those in {other.path}, and {cause}"
                )
        check_writable(target.path, self.directory)
        warnings: list[str] = []
        if document.revision is None:
            keyword_sidecar = None if files[file].is_superseded else files[file].sidecar
            root = create_initial_xmp(file, keyword_sidecar, self.app, warnings)
            document = replace(document, root=root)
        draft = create_draft(document, edit, preview.copied if preview else None)
        if target.is_read_by_app:
            self._unsaved_data_check.check_write(
                file.path, draft.root, edit.deleted_keys, is_embedded=draft.change.embedded
            )
        warnings += self._list_separator_warnings(draft)
        if target.path != file.path:
            max_bytes = self.app.max_sidecar_bytes or xmp.MAX_XMP_BYTES
            if len(draft.splices[0].data) > max_bytes:
                raise WriteSkippedError(
                    f"it would be over {max_bytes >> 20} MiB, the limit for {self.app.title}; "
                    "set the keywords in the app"
                )
            warnings += self._list_embedded_warnings(document, edit)
        return replace(draft, change=replace(draft.change, warning="; ".join(warnings)))

    def _list_separator_warnings(self, draft: Draft) -> list[str]:
        """Warn of each keyword that is new in the app's field and that the app will split."""
        field, separator = self.app.keyword_field, self.app.separator
        format_value = WRITTEN_FIELDS[xmp.qualify_name(field)]
        return [
            f"{self.app.title} will cut {keyword!r} at the {separator!r}"
            for keyword in (*draft.edit.added, *draft.edit.kept)
            if separator
            and separator in keyword
            and (
                keyword in draft.edit.added or (field, format_value(keyword)) in draft.change.copied
            )
        ]

    def _list_embedded_warnings(self, sidecar: Document, edit: Edit) -> list[str]:
        """Warn if the photo's embedded metadata will conflict with `sidecar`."""
        is_first_override = not sidecar.metadata.has_keyword_fields
        if not (edit.removed or is_first_override):
            return []
        try:
            metadata = parse_embedded_metadata(read_embedded_metadata(sidecar.photo))
        except UnreadablePhotoError, InputError:
            return [_UNREADABLE_WARNING] if is_first_override else []
        listed = _format_matches(edit.removed, [*metadata.keywords, *metadata.legacy_keywords])
        if not listed or (self.embed and supports_embedding(sidecar.photo)):
            return []
        return [f"the photo file itself still holds {listed}, and {self.app.title} may show it"]


def _get_current_keywords(
    file: PhotoFile, document: Document, files: dict[PhotoFile, FileMetadata]
) -> Metadata:
    """Return the keywords that `document` must have before the request is applied."""
    own = document.metadata
    is_overridden = not own.has_keyword_fields or files[file].is_superseded
    if not (files[file].metadata.is_edit_of(own) or (is_overridden and document.path != file.path)):
        return own
    # The document takes over the effective keywords of each file that reads it.
    inherited = [
        effective.metadata
        for other, effective in files.items()
        if other == file or document.path in other.sidecars
    ]
    return Metadata(
        keywords=drop_flattened_levels(word for item in inherited for word in item.keywords),
        legacy_keywords=own.legacy_keywords,
        shadowed=tuple(word for item in inherited for word in item.shadowed),
        stale=(
            *own.keywords,
            *own.shadowed,
            *(word for item in (own, *inherited) for word in item.stale),
        ),
        unconfirmed=deduplicate_keywords(word for item in inherited for word in item.unconfirmed),
    )


def _format_matches(keywords: Sequence[str], others: Sequence[str]) -> str:
    """List the `keywords` whose path or leaf is in `others`, for a message."""
    keys = set(map(fold_keyword, others))
    return ", ".join(
        repr(keyword)
        for keyword in keywords
        if not keys.isdisjoint(map(fold_keyword, (keyword, get_leaf(keyword))))
    )
