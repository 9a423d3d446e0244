from tagkin.filesystem import revisions


def test_decoder_version_changes_the_revision_of_its_format_only(tmp_path, monkeypatch):
    paths = [str(tmp_path / name) for name in ("a.jpg", "b.HEIC")]
    for path in paths:
        open(path, "wb").close()
    jpeg_revision, heic_revision = map(revisions.get_file_revision, paths)
    directory_revision = revisions.hash_file_revisions(paths)
    monkeypatch.setitem(revisions._DECODER_VERSIONS, ".heic", " 99")
    assert revisions.get_file_revision(paths[0]) == jpeg_revision
    assert revisions.get_file_revision(paths[1]) != heic_revision
    assert revisions.hash_file_revisions(paths) != directory_revision
