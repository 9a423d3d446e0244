"""Start-up does not import heavy libraries."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        (
            "import tagkin.cli; tagkin.cli.build_app()",
            "numpy PIL lxml pydantic fastapi tagkin.library",
        ),
        ("import tagkin.library", "scipy sklearn numba onnxruntime matplotlib"),
        ("import tagkin.annotate.teaching", "sklearn"),
    ],
)
def test_heavy_libraries_are_imported_late(code, heavy):
    listing = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    )
    assert set(heavy.split()) & set(listing.decode().split()) == set()
