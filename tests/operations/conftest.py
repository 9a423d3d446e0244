import numpy as np
import pytest
from PIL import Image

from tagkin.tables.csv_escaping import write_csv

COLORS = {
    "red": (200, 30, 30),
    "green": (30, 170, 40),
    "blue": (30, 50, 200),
    "yellow": (230, 220, 40),
    "cyan": (40, 210, 210),
    "purple": (150, 40, 180),
}


@pytest.fixture
def make_color_table(tmp_path):
    """Write a table from (colors, keywords) rows. Row 7's photo `7.png` has a stripe per color."""

    def make_table(rows):
        rng = np.random.default_rng(0)
        for index, (colors, _) in enumerate(rows):
            stripes = [
                rng.normal(rng.normal(COLORS[name], 12), 25, (16, rng.integers(8, 14), 3))
                for name in colors.split()
            ]
            pixels = np.hstack(stripes).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(tmp_path / f"{index}.png")
        table = tmp_path / "photos.csv"
        with table.open("w", encoding="utf-8") as file:
            cells = ((f"{index}.png", keywords) for index, (_, keywords) in enumerate(rows))
            write_csv(file, ["photo", "keywords"], cells)
        return table

    return make_table
