"""Minimal databases of digiKam, darktable and Lightroom."""

from urllib.parse import quote

from tests.sources.builders import create_database

DATABASE_NAMES = {"lightroom": "a.lrcat", "digikam": "digikam4.db", "darktable": "library.db"}


def write_app_database(path, root, keywords_by_name):
    """Replace the database at `path` by one that lists files of the directory `root`."""
    for old_path in path.parent.glob("*.db" if path.suffix == ".db" else path.name):
        old_path.unlink()
    files = list(enumerate(keywords_by_name, 1))
    keywords = dict.fromkeys(word for words in keywords_by_name.values() for word in words)
    tags = list(enumerate(keywords, 1))
    links = [(i, tag) for i, name in files for tag, word in tags if word in keywords_by_name[name]]
    if path.name == DATABASE_NAMES["darktable"]:
        create_database(path.with_name("data.db"), {"tags(id, name)": tags})
        tables = {
            "film_rolls(id, folder)": [(1, str(root))],
            "images(id, film_id, filename)": [(i, 1, name) for i, name in files],
            "tagged_images(imgid, tagid)": links,
        }
    elif path.name == DATABASE_NAMES["digikam"]:
        tables = {
            "AlbumRoots(id, identifier)": [(1, f"volumeid:?path={quote(str(root))}")],
            "Albums(id, albumRoot, relativePath)": [(1, 1, "/")],
            "Images(id, album, name, status)": [(i, 1, name, 1) for i, name in files],
            "Tags(id, name)": tags,
            "ImageTags(imageid, tagid)": links,
        }
    else:
        tables = {
            "AgLibraryRootFolder(id_local, absolutePath)": [(1, f"{root}/")],
            "AgLibraryFolder(id_local, pathFromRoot, rootFolder)": [(1, "", 1)],
            "AgLibraryFile(id_local, baseName, extension, folder)": [
                (i, *name.split("."), 1) for i, name in files
            ],
            "Adobe_images(id_local, rootFile, captureTime)": [(i, i, None) for i, _ in files],
            "AgLibraryKeyword(id_local, name)": tags,
            "AgLibraryKeywordImage(image, tag)": links,
        }
    create_database(path, tables)
