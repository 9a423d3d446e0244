from tagkin.photo import Photo
from tagkin.review.first_scan import order_photos


def test_a_spread_of_tagged_photos_alternates_with_the_newest_untagged_ones():
    photos = [
        Photo(f"{shoot}/{index}", ("sea",) * (index % 2), taken=100.0 * shoot + index)
        for shoot in range(10)
        for index in range(40)
    ]
    keys = order_photos(photos, target_keys={"0/0"})
    assert sorted(keys) == sorted(photo.path for photo in photos)
    assert keys[1:6:2] == ["0/0", "9/38", "9/36"]
    assert len({key.partition("/")[0] for key in keys[:48:2]}) >= 8
