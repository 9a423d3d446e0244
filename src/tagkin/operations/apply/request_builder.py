"""Collects one `Request` for each photo of a source."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property

from tagkin.errors import InputError
from tagkin.filesystem.file_types import fold_file_name
from tagkin.filesystem.traversal import get_directory_identity
from tagkin.keywords import MAX_KEYWORD_LENGTH, fold_keyword, normalize_keyword
from tagkin.keywords.lists import XML_ILLEGAL_CHARACTERS, find_spellings
from tagkin.keywords.thesaurus import get_thesaurus
from tagkin.keywords.vocabulary import Vocabulary, build_vocabulary
from tagkin.photo import Photo, ReadingOptions
from tagkin.sinks.results import Request, Skip


class RequestBuilder:
    """Accumulates keyword changes by photo. The path of any file of a shot identifies it."""

    def __init__(self, photos: Sequence[Photo], options: ReadingOptions) -> None:
        self.photos = photos
        self.has_directory_keywords = options.folder_names
        self.skipped: list[Skip] = []
        self._options = options
        self._thesaurus = get_thesaurus(options)
        self._by_path = {path: photo for photo in photos for path in photo.file_paths}
        self._keywords_by_photo: dict[str, dict[str, list[str]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self._get_directory_identity = cache(get_directory_identity)

    def find_photo(self, path: str) -> Photo | None:
        """Return the photo at `path`. If there is none, append the path to `skipped`."""
        photo = self._by_path.get(path) or self._find_respelled(path)
        if photo is None:
            self.skipped.append(Skip(path, "it is not a photo of this library; check its path"))
        return photo

    def add_keywords(
        self, photo: Photo, keywords: Iterable[str], *, confirmed: bool = True
    ) -> None:
        """Request `keywords` for `photo`. Raises `InputError` if XMP cannot store one."""
        for keyword in filter(None, map(normalize_keyword, keywords)):
            if len(keyword) > MAX_KEYWORD_LENGTH or XML_ILLEGAL_CHARACTERS.search(keyword):
                raise InputError(
                    f"The keyword {keyword[:60]!r} for {photo.path} has a control character or "
                    f"over {MAX_KEYWORD_LENGTH:,} characters, so no file can hold it.",
                    remedy="Correct the keyword.",
                )
            self._keywords_by_photo[photo.path]["add" if confirmed else "suggest"].append(keyword)

    def remove_keyword(self, photo: Photo, keyword: str) -> None:
        """Request removing each spelling of `keyword` that `photo` has."""
        if spellings := self.find_spellings(photo, keyword):
            # `photo` has preferred terms, whereas its files may have their synonyms.
            labels = [label for term in spellings for label in self._thesaurus.list_labels(term)]
            self._keywords_by_photo[photo.path]["remove"] += [*spellings, keyword, *labels]
            if (in_files := photo.in_files) and not any(
                find_spellings(name, in_files.keywords) for name in (*spellings, *labels)
            ):
                reason = f"only the app's database has {keyword!r}; remove it in the app"
                self.skipped.append(Skip(photo.path, reason))

    def remove_hidden_keyword(self, photo: Photo, keyword: str) -> None:
        """Request removing `keyword` from each file that has it, even if a sidecar hides it."""
        self._keywords_by_photo[photo.path]["remove"].append(keyword)

    def find_spellings(self, photo: Photo, keyword: str) -> list[str]:
        """Return the keywords of `photo` that are `keyword`, such as `Animals|dog` for `dog`."""
        return [
            other
            for other in photo.keywords
            if self.get_keyword_key(other) == self.get_keyword_key(keyword)
        ]

    def list_photos_with(self, keyword: str) -> list[Photo]:
        """Return the photos that have any spelling of `keyword`."""
        return self._photos_by_key.get(self.get_keyword_key(keyword), [])

    def get_keyword_key(self, keyword: str) -> str:
        """Return a key that is equal for all spellings of `keyword` in this library."""
        index = self._vocabulary.index(keyword)
        return fold_keyword(keyword if index is None else self._vocabulary.keywords[index])

    def build_requests(self) -> dict[str, Request]:
        """Return the requests by photo key, in the order of `photos`."""
        return {
            photo.path: Request(**{kind: tuple(keywords) for kind, keywords in lists.items()})
            for photo in self.photos
            if (lists := self._keywords_by_photo.get(photo.path))
        }

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return build_vocabulary(self.photos, self._options)

    @cached_property
    def _photos_by_key(self) -> dict[str, list[Photo]]:
        photos_by_key = defaultdict(list)
        for photo in self.photos:
            for key in set(map(self.get_keyword_key, photo.keywords)):
                photos_by_key[key].append(photo)
        return photos_by_key

    @cached_property
    def _paths_by_entry(self) -> dict[tuple[object, str], list[str]]:
        paths = defaultdict(list)
        for path in self._by_path:
            with suppress(OSError):
                paths[self._get_entry_key(path)].append(path)
        return dict(paths)

    def _find_respelled(self, path: str) -> Photo | None:
        """Return the one photo that `path` names through a link, or in another case or form."""
        try:
            matches = self._paths_by_entry.get(self._get_entry_key(path), [])
        except OSError, ValueError:
            return None
        matches = [
            other for other in matches if os.path.basename(other) == os.path.basename(path)
        ] or matches
        return self._by_path[matches[0]] if len(matches) == 1 else None

    def _get_entry_key(self, path: str) -> tuple[object, str]:
        directory, name = os.path.split(path)
        return self._get_directory_identity(directory), fold_file_name(name)
