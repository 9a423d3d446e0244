"""Extraction of labels from the JSON values that labelling tools export."""

from typing import Any

# The keys of an object that hold its label or labels, in order of preference.
_LABEL_KEYS = ("keyword", "name", "label", "tag", "choices", "class", "class_name", "category")
_PRESENCE_KEYS = ("confidence", "present")
_INDICATOR_STATES = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}


def extract_labels(value: Any) -> list[str] | None:
    """Return the labels in `value`, or None if its structure is not recognized.

    `value` is a label, a Label Studio region, choice or taxonomy, an object with a key such as
    `label`, or a list of these. An object whose `confidence` is 0 has no labels.
    """
    match value:
        case str():
            return [value]
        case int():
            return [str(value)]
        case None:
            return []
        case list():
            item_labels = [
                None if isinstance(item, list) else extract_labels(item) for item in value
            ]
            if None in item_labels:
                return None
            return [label for labels in item_labels for label in labels or ()]
        case {"taxonomy": list(paths)} if all(isinstance(path, list) for path in paths):
            return ["|".join(map(str, path)) for path in paths]
        case dict() if any(_is_false(value.get(key)) for key in _PRESENCE_KEYS):
            return []
        case dict():
            keys = [key for key in value if key.endswith("labels")]
            keys += [key for key in _LABEL_KEYS if key in value]
            return extract_labels(value[keys[0]]) if keys else None
        case _:
            return None


def extract_indicated_labels(value: Any) -> list[str] | None:
    """Return the true keys of an object such as `{"dog": 1, "cat": 0}`, or None for another."""
    if not isinstance(value, dict):
        return None
    states = {str(key): _INDICATOR_STATES.get(str(state).lower()) for key, state in value.items()}
    return None if None in states.values() else [key for key, state in states.items() if state]


def _is_false(value: Any) -> bool:
    return _INDICATOR_STATES.get(str(value).lower()) is False


def is_label_group(value: Any) -> bool:
    """Return whether `value` is Label Studio's object for several choices or for a taxonomy."""
    return isinstance(value, dict) and value.keys() in ({"choices"}, {"taxonomy"})


def simplify_label_studio_task(record: dict[str, Any]) -> dict[str, Any]:
    """Flatten a task of Label Studio's full JSON export. Other records are returned unchanged.

    Predictions and cancelled annotations contribute no labels.
    """
    match record:
        case {"data": dict(fields), "annotations": list(annotations)}:
            labels = [
                label
                for annotation in annotations
                if isinstance(annotation, dict) and not annotation.get("was_cancelled")
                for result in _get_results(annotation)
                for label in extract_labels(result.get("value")) or ()
            ]
            return fields | {"keywords": labels}
        case _:
            return record


def _get_results(annotation: dict[str, Any]) -> list[dict[str, Any]]:
    results = annotation.get("result")
    return [item for item in results if isinstance(item, dict)] if isinstance(results, list) else []
