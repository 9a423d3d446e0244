import numpy as np

from tagkin.catalog.results import get_result_path, load_arrays, save_arrays


def test_corrupt_result_is_a_cache_miss():
    path, values = get_result_path("test", "slot"), np.arange(3000.0)
    save_arrays(path, "key", {"values": values})
    assert np.array_equal(load_arrays(path, "key")["values"], values)
    assert load_arrays(path, "another key") is None
    data = path.read_bytes()
    for offset in [*range(400), *range(len(data) - 150, len(data))]:
        for bit_mask in (1, 8):
            path.write_bytes(data[:offset] + bytes([data[offset] ^ bit_mask]) + data[offset + 1 :])
            loaded = load_arrays(path, "key")
            assert loaded is None or np.array_equal(loaded.get("values"), values), offset
