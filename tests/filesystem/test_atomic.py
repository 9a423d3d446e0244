import os

import pytest

from tagkin.errors import StorageError
from tagkin.filesystem.atomic import write_atomically


def test_failed_write_keeps_the_original_and_leaves_no_temporary_file(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("original")
    with pytest.raises(StorageError, match="disk full"), write_atomically(path) as temporary_path:
        temporary_path.write_text("partial")
        raise OSError(28, "disk full")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "original"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_pipe_is_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with pytest.raises(StorageError, match="Name a file"), write_atomically(pipe) as temporary_path:
        temporary_path.touch()
    assert pipe.is_fifo()
