"""Gives each file that has log entries a stable id, and follows the file through moves."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache

from tagkin.catalog.decisions import Catalog, FileLocation, FileStat
from tagkin.decisions.moves import MoveDetector, get_rename_key, is_below, read_file_stat
from tagkin.filesystem.file_types import fold_file_name

type Identify = Callable[[Iterable[str]], Mapping[str, str]]
"""Returns each path's identity, which is `UNREADABLE` if it has no fingerprint."""

UNREADABLE = ""


class FileTracker:
    """An in-memory index of the catalog's tracked files.

    Copies share an identity but have separate ids. A copy that is seen beside a tracked file is
    tracked too, so that it is never taken for that file later.
    """

    def __init__(self, catalog: Catalog, identify: Identify) -> None:
        self._catalog = catalog
        self._identify = identify
        self._identities: dict[int, str] = {}
        # Each file's locations by path. The last one is current.
        self._locations: defaultdict[int, dict[str, FileLocation]] = defaultdict(dict)
        self._files_by_path: defaultdict[str, list[int]] = defaultdict(list)
        self._last_file_id = self._last_location_id = 0
        self._detector = MoveDetector()
        self._resolve_directory = cache(_resolve_links)

    def resolve_path(self, path: str) -> str:
        """Return `path` without links among its directories, which is how locations are stored."""
        directory, separator, name = path.rpartition(os.sep)
        if not os.path.isabs(directory):
            return path
        return self._resolve_directory(directory) + separator + name

    def update(self) -> None:
        """Read the files and locations that were stored since the last call."""
        # In this order, the file of every location is known.
        locations = self._catalog.read_locations(self._last_location_id)
        for file, identity in self._catalog.read_files(self._last_file_id):
            self._identities[file], self._last_file_id = identity, file
        for location_id, file, location in locations:
            self._last_location_id = location_id
            if previous := self.get_location(file):
                self._files_by_path[previous.path].remove(file)
            self._locations[file].pop(location.path, None)
            self._locations[file][location.path] = location
            self._files_by_path[location.path].append(file)

    def get_location(self, file: int) -> FileLocation | None:
        """Return the last known location of `file`. One from catalog format 1 may have none."""
        return next(reversed(self._locations.get(file, {}).values()), None)

    def list_paths(self, file: int) -> list[str]:
        """Return every path that `file` has had, the current one last."""
        return list(self._locations.get(file, ()))

    def get_identity(self, file: int) -> str | None:
        """Return the identity of `file`, or None if the id is unknown."""
        return self._identities.get(file)

    def get_file(self, path: str, identity: str | None = None) -> int | None:
        """Return the file that was last seen at `path`, with `identity` if that is given."""
        files = reversed(self._files_by_path.get(self.resolve_path(path), ()))
        return next((file for file in files if identity in (None, self._identities[file])), None)

    def list_unlocated_files(self) -> dict[str, int]:
        """Return the files from catalog format 1 that have no location yet, by identity."""
        if len(self._locations) == len(self._identities):
            return {}
        files = self._identities.keys() - self._locations.keys()
        return {self._identities[file]: file for file in files}

    def track_files(self, photos: Collection[tuple[str, str]], root: str) -> list[int]:
        """Return the id of each `(path, identity)` in `photos`, and track those that have none."""
        self.update()
        unlocated = self.list_unlocated_files()
        files = {photo: self.get_file(*photo) for photo in photos}
        stats = {path: read_file_stat(path) for path, _ in files}
        outdated = [
            (path, identity, file)
            for (path, identity), file in files.items()
            if file is None or stats[path] not in (None, self._get_stat(file))
        ]
        current = self._identify(path for path, _, _ in outdated if stats[path])
        self._store_locations(
            (
                file or unlocated.pop(identity, None),
                identity,
                self._create_location(
                    path, root, stats[path] if current.get(path) == identity else None
                ),
            )
            for path, identity, file in outdated
            if file is None or current[path] == identity
        )
        return [self.get_file(*photo) or 0 for photo in photos]

    def match_files(
        self, paths: Collection[str], root: str, known_identities: Mapping[str, str]
    ) -> dict[str, int]:
        """Return the tracked file at each of `paths` that has one, and record any moves.

        `paths` are all files of the source at `root`. Those without `known_identities` are
        fingerprinted only if they may be tracked.
        """
        self.update()
        if not self._identities:
            return {}
        self._detector = MoveDetector()
        self._resolve_directory.cache_clear()
        root = self._resolve_root(root)
        get_stat = cache(read_file_stat)
        identities = dict(known_identities)
        matches = self._match_unmoved(paths, identities, get_stat)
        absent_files = self._identities.keys() - matches.values()
        unmatched = [path for path in paths if path not in matches]
        if unidentified := [path for path in unmatched if path not in identities]:
            suspects = self._filter_possible_moves(unidentified, absent_files, root, get_stat)
            identities.update(self._identify(suspects))

        tracked_identities = set(self._identities.values())
        candidates: defaultdict[str, dict[str, FileStat]] = defaultdict(dict)
        for path in unmatched:
            if identities.get(path) in tracked_identities and (stat := get_stat(path)):
                candidates[identities[path]][path] = stat
        files_by_identity = defaultdict(list)
        for file in sorted(absent_files):
            if self._identities[file] in candidates:
                files_by_identity[self._identities[file]].append(file)
        for identity, files in files_by_identity.items():
            matches |= self._match_moved(files, candidates[identity], root)

        updates: list[tuple[int | None, str]] = [
            (file, path)
            for path, file in matches.items()
            if get_stat(path)
            and (
                self.get_file(path, identities[path]) != file
                or self._get_stat(file) != get_stat(path)
            )
        ]
        updates += [
            (None, path)
            for identity, copies in candidates.items()
            for path in copies
            if identity != UNREADABLE and path not in matches
        ]
        self._store_locations(
            (file, identities[path], self._create_location(path, root, get_stat(path)))
            for file, path in updates
        )
        return matches

    def _match_unmoved(
        self,
        paths: Iterable[str],
        identities: dict[str, str],
        get_stat: Callable[[str], FileStat | None],
    ) -> dict[str, int]:
        """Match the paths that still hold their tracked file, and add to `identities`."""
        latest_files = {path: file for path in paths if (file := self.get_file(path))}
        for path, file in latest_files.items():
            # Without `stat`, the path is on an unmounted drive or is not a file path.
            if get_stat(path) in (None, self._get_stat(file)):
                identities.setdefault(path, self._identities[file])
        identities.update(self._identify(path for path in latest_files if path not in identities))
        return {
            path: file for path in latest_files if (file := self.get_file(path, identities[path]))
        }

    def _filter_possible_moves(
        self,
        paths: list[str],
        files: Iterable[int],
        root: str,
        get_stat: Callable[[str], FileStat | None],
    ) -> list[str]:
        """Return those `paths` that may be one of `files`, judged without reading them."""
        names: set[str] = set()
        sizes: set[int] = set()
        inodes: set[str] = set()
        for file in files:
            location = self.get_location(file)
            if location is None or is_below(location.path, root):
                return paths
            locations = self._locations[file].values()
            if (
                len(locations) > 1
                or location.stat is None
                or get_stat(location.path) != location.stat
            ):
                names.add(os.path.basename(location.path))
                sizes.update(known.stat.size for known in locations if known.stat)
                inodes.update(known.stat.inode for known in locations if known.stat)
        return [
            path
            for path in (paths if names else ())
            if os.path.basename(path) in names
            or ((stat := get_stat(path)) and (stat.size in sizes or stat.inode in inodes))
        ]

    def _match_moved(
        self, files: list[int], candidates: dict[str, FileStat], root: str
    ) -> dict[str, int]:
        """Match `files` to `candidates`, which all have one identity, strongest evidence first."""
        matches: dict[str, int] = {}
        path_by_stat: dict[FileStat | None, str] = {stat: path for path, stat in candidates.items()}
        path_by_key = {get_rename_key(stat): path for path, stat in candidates.items()}
        missing: list[tuple[int, FileLocation | None]] = []
        for file in files:
            previous = list(self._locations.get(file, {}).values())[:-1]
            location = self.get_location(file)
            # An unchanged file at a previous location shows that the move was to a copy.
            path = next(filter(None, (path_by_stat.get(known.stat) for known in previous)), None)
            if location and self._is_at(file, location):
                # The same directory entry may be spelled differently, as in another letter case.
                alias = path_by_stat.get(read_file_stat(location.path))
                if alias and _is_same_entry(alias, location.path):
                    path = alias
                elif path:
                    self._store_locations([(None, self._identities[file], location)])
                else:
                    continue
            path = path or path_by_key.get(get_rename_key(location and location.stat))
            if path and path not in matches:
                matches[path] = file
            elif self._identities[file] != UNREADABLE:
                missing.append((file, location))

        remaining = {path: stat for path, stat in candidates.items() if path not in matches}
        by_name: defaultdict[str, dict[str, FileStat]] = defaultdict(dict)
        for path, stat in remaining.items():
            by_name[os.path.basename(path)][path] = stat
        path_by_real_path = {self.resolve_path(path): path for path in remaining}
        for file, location in missing:
            if location is None:
                path = min(remaining, key=lambda path: remaining[path].ctime_ns, default=None)
            elif renamed_path := self._find_renamed_path(file, location):
                path = path_by_real_path.get(renamed_path)
                path = path if path in remaining else None
            else:
                if is_below(location.path, root):
                    location = location._replace(root=root)
                path = self._select_moved_path(location, remaining, by_name)
            if path:
                matches[path] = file
                del remaining[path], by_name[os.path.basename(path)][path]
        return matches

    def _find_renamed_path(self, file: int, location: FileLocation) -> str | None:
        """Return the path that has the file's inode, or its name in the directory's inode."""
        for path, identity in self._identify(self._detector.list_renamed_paths(location)).items():
            stat = read_file_stat(path)
            # The inode alone proves nothing, since a copy can reuse one that was freed.
            is_same_name = os.path.basename(path) == os.path.basename(location.path)
            is_same_key = get_rename_key(stat) == get_rename_key(location.stat)
            if identity == self._identities[file] and (is_same_name or is_same_key):
                return path
        return None

    def _select_moved_path(
        self,
        location: FileLocation,
        candidates: Mapping[str, FileStat],
        by_name: Mapping[str, Mapping[str, FileStat]],
    ) -> str | None:
        # Trying equal names first keeps the cost linear when a picture has many copies.
        same_name = by_name.get(os.path.basename(location.path), {})
        for group in (same_name, candidates):
            paths = {self.resolve_path(path): path for path in group}
            stats = ((real_path, group[path]) for real_path, path in paths.items())
            if real_path := self._detector.select_moved_path(location, stats):
                return paths[real_path]
        return None

    def _is_at(self, file: int, location: FileLocation) -> bool:
        stat = read_file_stat(location.path)
        return stat is not None and (
            stat == location.stat
            or self._identify([location.path])[location.path] == self._identities[file]
        )

    def _get_stat(self, file: int) -> FileStat | None:
        location = self.get_location(file)
        return location and location.stat

    def _resolve_root(self, root: str) -> str:
        return self._resolve_directory(root) if os.path.isabs(root) else root

    def _create_location(self, path: str, root: str, stat: FileStat | None) -> FileLocation:
        path, root = self.resolve_path(path), self._resolve_root(root)
        directory = os.path.dirname(path)
        directory_stat = read_file_stat(directory)
        return FileLocation(
            path,
            root,
            stat,
            directory_stat.inode if directory_stat else "",
            self._detector.hash_directory(directory),
            time.time_ns(),
        )

    def _store_locations(self, locations: Iterable[tuple[int | None, str, FileLocation]]) -> None:
        if locations := list(locations):
            self._catalog.put_locations(locations)
            self.update()


def _resolve_links(path: str) -> str:
    return os.path.realpath(path)


def _is_same_entry(first: str, second: str) -> bool:
    (first_directory, first_name), (second_directory, second_name) = map(
        os.path.split, (first, second)
    )
    return fold_file_name(first_name) == fold_file_name(second_name) and os.path.samefile(
        first_directory, second_directory
    )
