from queue import ShutDown

import pytest

from tagkin.features.neural.devices import batching


def test_batches_are_full_and_the_remainder_is_processed_on_close(monkeypatch):
    monkeypatch.setattr(batching, "_MAX_WAIT_SECONDS", 600)
    queue = batching.BatchQueue(lambda items: [(item, len(items)) for item in items], 4)
    futures = [queue.submit_item(item) for item in range(10)]
    queue.close()
    expected = [(item, 4 if item < 8 else 2) for item in range(10)]
    assert [future.result(60) for future in futures] == expected
    with pytest.raises(ShutDown):
        queue.submit_item(10)


def test_exception_reaches_the_futures_and_the_queue_continues():
    queue = batching.BatchQueue(lambda items: [1 / item for item in items], 1)
    futures = [queue.submit_item(item) for item in (0, 0, 0, 2)]
    assert all(isinstance(future.exception(60), ZeroDivisionError) for future in futures[:3])
    assert futures[3].result(60) == 0.5
    queue.close()
