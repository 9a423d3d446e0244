"""A table of the sample library with the irregular keywords that the browser tests need."""

import csv
import shutil

MARKUP = "<img src=x onerror=alert(1)>"
DEEP_KEYWORD = "Places|Northern Europe|Kingdom of Norway|Western Fjord Country|Geiranger"
COPY_NAME = "copy.jpg"


def write_sample_table(truth, directory):
    """As in the directory, every fourth photo is untagged. The last one has a copy beside it."""
    rows = []
    for index, (path, keywords) in enumerate(truth.items()):
        names = {"sea": "ocean" if index % 5 < 2 else "sea", "night": MARKUP}
        keywords = [names.get(keyword, keyword) for keyword in keywords]
        keywords += ["railroad"] * (index % 4 == 0) + ["road"] * (index % 16 == 1)
        keywords += ["Café"] * (index == 2) + [DEEP_KEYWORD] * (index == 0)
        keywords += ["Animals|horses"] * (index % 16 == 6)
        target = directory / path.parent.name / path.name
        target.parent.mkdir(exist_ok=True)
        rows.append((shutil.copy(path, target), ";".join(keywords * (index % 4 != 3))))
    rows.append((shutil.copy(target, target.with_name(COPY_NAME)), ""))
    with (table := directory / "photos.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("photo", "keywords"), *rows])
    return table
