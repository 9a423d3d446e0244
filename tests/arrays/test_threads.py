import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from tagkin.arrays.threads import limit_to_one_thread, reserve_one_core


def get_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_limits_are_lifted_by_the_last_exit():
    np.ones((2, 2)) @ np.ones((2, 2))  # Loads BLAS.
    with threadpool_limits(2):
        first, second = limit_to_one_thread(), limit_to_one_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert get_thread_counts() == {1}
        second.__exit__(None, None, None)
        assert get_thread_counts() == {2}


def test_a_reserved_core_yields_to_a_lower_limit(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    with threadpool_limits(4), reserve_one_core():
        with limit_to_one_thread():
            assert get_thread_counts() == {1}
        assert get_thread_counts() == {3}
    with threadpool_limits(2), reserve_one_core():
        assert get_thread_counts() == {2}
