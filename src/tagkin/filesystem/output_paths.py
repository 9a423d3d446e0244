"""The guard that every output path passes before a command starts its work."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tagkin.errors import InputError
from tagkin.filesystem.atomic import write_atomically
from tagkin.filesystem.attributes import copy_file_attributes
from tagkin.filesystem.file_types import fold_file_name, is_photo_name
from tagkin.filesystem.home import DEMO_DIRECTORY_NAME, get_cache_directory, get_data_directory
from tagkin.filesystem.output_content import describe_protected_content, is_tagkin_figure

type StrPath = str | os.PathLike[str]

# Suffixes that only sidecars have, and those that are a sidecar's only after a photo's name.
_SIDECAR_SUFFIXES = (".xmp", ".aae", ".acr", ".arp", ".cos", ".dop", ".on1", ".pp3")
_COMPANION_SUFFIXES = (".txt", ".caption", ".tags", ".json", ".yml", ".yaml")
_CATALOGUE_NAME = re.compile(
    r".*\.(?:lrcat|lrcat-data|lrcat\.lock|lrdata|photoslibrary|cocatalog|cocatalogdb)"
    r"|digikam4\.db|library\.db|.*\.(?:lrcat|db|sqlite)-(?:wal|shm|journal)"
)


class OutputGuard:
    """Rejects output paths that would replace or shadow a user's file or tagkin's own data.

    Each check applies to the path, to its symbolic link's target, and to existing files whose
    names differ from either only in case. `inputs` are the files that the command reads.
    Directory listings are cached, so an instance serves one command.
    """

    def __init__(self, inputs: Iterable[StrPath | None] = ()) -> None:
        self._inputs = [path for path in inputs if path and os.path.exists(path)]
        self._names_by_directory: dict[Path, dict[str, list[str]]] = {}

    def check_file(
        self,
        path: StrPath,
        suffixes: Collection[str] = (),
        *,
        overwrite: bool = True,
        is_own_format: Callable[[Path], bool] | None = None,
    ) -> Path:
        """Return the absolute `path`, or raise `InputError` if it must not be written.

        The suffix must be one of `suffixes`, if there are any. With `is_own_format`, an existing
        file is replaced only if it satisfies that predicate.
        """
        file = resolve_output_path(path)
        if suffixes and file.suffix.lower() not in suffixes:
            raise InputError(f"{file} must end in one of {', '.join(suffixes)}.")
        directory = file.resolve().parent
        if not directory.is_dir():
            raise InputError(
                f"The directory {directory} does not exist.",
                remedy="Create the directory, or choose another.",
            )
        self.check_directory(directory)
        for variant in self._list_variants(file):
            if is_photo_name(variant.name) and variant.suffix.lower() not in suffixes:
                raise _create_error(file, variant, "has the name of a photo")
            if photo_name := self._find_owning_photo(variant):
                raise _create_error(file, variant, f"is the tag file or sidecar of {photo_name}")
            self._check_variant(file, variant, is_own_format)
        if not overwrite and file.exists():
            raise InputError(f"{file} exists.", remedy="Choose another name, or add --overwrite.")
        return file

    def check_tag_file(self, file: Path) -> None:
        """Like `check_file`, for a tag file that was requested, in a directory yet to be made."""
        for variant in self._list_variants(file):
            self._check_variant(file, variant, None)

    def check_directory(self, path: StrPath) -> Path:
        """Return the absolute `path`, or raise `InputError` if no output may be written in it."""
        directory = resolve_output_path(path)
        resolved = directory.resolve()
        ancestors = [parent for parent in (resolved, *resolved.parents) if parent.exists()]
        if not ancestors[0].is_dir():
            raise InputError(f"{ancestors[0]} is a file.", remedy="Name a directory.")
        demo_directory = get_cache_directory() / DEMO_DIRECTORY_NAME
        for ancestor in ancestors:
            if demo_directory.exists() and ancestor.samefile(demo_directory):
                break
            if any(map(ancestor.samefile, (get_data_directory(), get_cache_directory()))):
                raise _create_error(directory, ancestor, "holds tagkin's own data")
            if _CATALOGUE_NAME.fullmatch(fold_file_name(ancestor.name)):
                raise _create_error(directory, ancestor, "is a photo app's catalogue")
        if not os.access(ancestors[0], os.W_OK):
            raise _create_error(directory, ancestors[0], "is read-only")
        return directory

    def _check_variant(
        self, file: Path, variant: Path, is_own_format: Callable[[Path], bool] | None
    ) -> None:
        name = fold_file_name(variant.name)
        if name.endswith(_SIDECAR_SUFFIXES):
            raise _create_error(file, variant, "has the name of a sidecar")
        if _CATALOGUE_NAME.fullmatch(name):
            raise _create_error(file, variant, "has the name of a photo app's catalogue")
        if not variant.exists():
            return
        if not variant.is_file():
            raise InputError(f"{variant} is a directory or a device.", remedy="Name a file.")
        if any(map(variant.samefile, self._inputs)):
            raise _create_error(file, variant, "is the source or another input of this command")
        if not os.access(variant, os.W_OK) or not variant.stat().st_mode & 0o222:
            raise _create_error(file, variant, "is read-only")
        if is_own_format is None:
            if description := describe_protected_content(variant, file.suffix.lower()):
                raise _create_error(file, variant, description)
        elif variant.stat().st_size and not is_own_format(variant):
            raise _create_error(file, variant, "exists and is not an output of this command")

    def _list_variants(self, file: Path) -> list[Path]:
        """Return `file`, its link target, and the files whose names differ only in case."""
        paths = [file, file.resolve()]
        case_variants = [
            path.with_name(name)
            for path in paths
            for name in self._index_directory(path.parent).get(fold_file_name(path.name), ())
            if fold_file_name(name) == fold_file_name(path.name) and path.with_name(name).is_file()
        ]
        return list(dict.fromkeys([*paths, *case_variants]))

    def _find_owning_photo(self, file: Path) -> str | None:
        """Return the name of the photo whose tag file or sidecar `file` is or would become."""
        if file.suffix.lower() in _COMPANION_SUFFIXES:
            for name in self._index_directory(file.parent).get(fold_file_name(file.stem), ()):
                photo = file.with_name(name)
                if is_photo_name(name) and photo.is_file() and not is_tagkin_figure(photo):
                    return name
        return None

    def _index_directory(self, directory: Path) -> dict[str, list[str]]:
        """Map each folded name and folded stem in `directory` to the names that have it."""
        if directory not in self._names_by_directory:
            index = self._names_by_directory[directory] = defaultdict(list)
            with suppress(OSError):
                for name in os.listdir(directory):
                    folded = fold_file_name(name)
                    for key in {folded, os.path.splitext(folded)[0]}:
                        index[key].append(name)
        return self._names_by_directory[directory]


def check_output_path(
    path: StrPath, suffixes: Collection[str] = (), *, inputs: Iterable[StrPath | None] = ()
) -> Path:
    """Check a command's only output file. See `OutputGuard.check_file`."""
    return OutputGuard(inputs).check_file(path, suffixes)


@contextmanager
def write_output(path: Path) -> Iterator[Path]:
    """Yield a temporary path that atomically replaces the checked `path`, or its link's target.

    The owner, mode and extended attributes of an existing file are preserved.
    """
    target = path.resolve()
    with write_atomically(target, suffix=path.suffix) as temporary_path:
        if is_replacement := target.exists():
            temporary_path.touch(0o600, exist_ok=False)
        yield temporary_path
        if is_replacement:
            copy_file_attributes(target, temporary_path)
            os.utime(temporary_path)


def resolve_output_path(path: StrPath) -> Path:
    """Return the absolute `path`, with `~` expanded. Symbolic links are not followed."""
    if not os.fspath(path):
        raise InputError("The output path is empty.", remedy="Name a file or a directory.")
    return Path(os.path.abspath(os.path.expanduser(path)))


def _create_error(output: Path, conflict: Path, description: str) -> InputError:
    subject = "it" if conflict == output else conflict
    return InputError(
        f"Cannot write to {output}: {subject} {description}.", remedy="Choose another path."
    )
