from datetime import datetime, timedelta

import numpy as np
from PIL import Image

from tagkin import Library
from tagkin.annotate.teaching import select_representatives
from tagkin.arrays.context import PhotoContext
from tagkin.capture import Capture
from tagkin.review.evidence import describe_relation


def test_one_directory_is_split_into_trips_and_bursts_are_stacked(tmp_path):
    start, rows = datetime(2024, 5, 1, 10), []
    shots = [(0, "red"), (1, "red"), (2, "blue"), (60, "blue"), (10**6, "red"), (None, "red")]
    for index, (seconds, color) in enumerate(shots):
        image = Image.new("RGB", (32, 32), color)
        image.putpixel((index, 0), (0, 0, 0))
        image.save(tmp_path / f"{index}.png")
        rows.append(f"{index}.png,,{'' if seconds is None else start + timedelta(seconds=seconds)}")
    (table := tmp_path / "photos.csv").write_text("\n".join(["photo,keywords,time", *rows]))
    with Library.open(table, features="hsv").review() as review:
        shoots = review.list_shoots()
        assert [(shoot.n_photos, shoot.start is None) for shoot in shoots] == [
            (1, False),
            (4, False),
            (1, True),
        ]
        page = review.by_shoot(shoots[1].shoot)
        assert [(tile.name, len(tile.stack)) for tile in page.tiles] == [
            ("0.png", 1),
            ("2.png", 0),
            ("3.png", 0),
        ]
        assert review.by_shoot(shoots[1].shoot, stacked=False).size == 4
        assert (
            review.decide_down_to(review.ask_about(page.listing, "Oslo").listing, 0).n_photos == 2
        )
        assert review.list_shoots()[1].n_tagged == 2


def test_representatives_cover_the_sessions_without_a_tagged_photo():
    sessions = np.repeat([0, 1, 2], 10)
    X = np.random.default_rng(0).standard_normal((30, 64)).astype(np.float32)
    context = PhotoContext.from_arrays(30, times=1e9 + sessions * 86_400 + np.arange(30))
    rows = select_representatives(X, context, np.arange(30) == 12, 2)
    assert sorted(sessions[rows]) == [0, 2]


def test_relation_names_time_distance_and_camera():
    oslo = Capture(1000.0, (59.9139, 10.7522), "Nikon D300")
    bergen = Capture(1000.0 + 3 * 86_400, (60.3913, 5.3221), "iPhone")
    assert describe_relation(oslo, bergen) == ("3 days later", "305 km away", "other camera")
    nearby = Capture(280.0, (59.9157, 10.7522), "Nikon D300")
    assert describe_relation(oslo, nearby) == ("12 min earlier", "200 m away", "same camera")
    assert describe_relation(oslo, Capture()) == ()
