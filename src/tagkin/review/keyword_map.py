"""The latest keyword map, with the keywords' current names, counts and photos."""

from tagkin.maps.model import KeywordMap, format_label, get_short_names
from tagkin.review.result_memo import ResultMemo
from tagkin.review.results import MapLayout, MapNode
from tagkin.review.state import ReviewState


def get_map_layout(state: ReviewState, memo: ResultMemo[KeywordMap], wait: bool) -> MapLayout:
    """Return the map of `memo`, without the keywords that were merged, removed or excluded."""
    computed, is_outdated = memo.get_result(wait)
    keyword_map = computed.value
    with state.lock_overlay() as overlay:
        snapshot, count_photos = overlay.snapshot, overlay.create_photo_counter()
        get_current_name = overlay.follow_renames(computed.revision)
        is_source_changed = computed.source_state != state.source_state
        keywords = {point.keyword for point in keyword_map.points}
        points = {
            name: point
            for point in keyword_map.points
            if ((name := get_current_name(point.keyword)) == point.keyword or name not in keywords)
            and (not is_outdated or (count_photos(name) and not overlay.is_excluded(name)))
        }
        names = {point.keyword: name for name, point in points.items()}
        labels = map(format_label, get_short_names(list(points)))
        nodes = tuple(
            MapNode(
                *(name, label, point.x, point.y, point.radius, point.font_size),
                color=keyword_map.get_color(point),
                n_photos=count_photos(name) if is_outdated else point.n_photos,
                nearest=tuple(names[other] for other in point.nearest if other in names),
                samples=tuple(
                    sample
                    for sample in computed.get_photo_names(snapshot, point.samples)
                    if not (is_source_changed or sample.photo in overlay.decided_photos)
                    or overlay.has_confirmed(sample.photo, name)
                ),
            )
            for (name, point), label in zip(points.items(), labels, strict=True)
        )
    return MapLayout(keyword_map.width, keyword_map.height, nodes, is_outdated)
