import os

import pytest

from tagkin.errors import StorageError
from tagkin.filesystem.home import get_cache_directory, get_data_directory


def test_stale_temporary_files_are_removed(home):
    stale = ["data/.tagkin-0123456789ab.backup-wal", "cache/encoders/.tagkin-0123456789ab.graph"]
    kept = ["cache/encoders/model.graph", "cache/encoders/.tagkin-ba9876543210.graph"]
    for name in stale + kept:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).touch()
    for name in [*stale, kept[0]]:
        os.utime(home / name, (0, 0))
    get_data_directory()
    get_cache_directory("encoders")
    assert [name for name in stale + kept if (home / name).exists()] == kept


def test_home_that_is_a_file_raises(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TAGKIN_HOME", str(tmp_path / "file"))
    with pytest.raises(StorageError, match="Set TAGKIN_HOME"):
        get_data_directory()
