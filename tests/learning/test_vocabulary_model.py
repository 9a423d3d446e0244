"""The built-in vocabulary through the commands, with an encoder whose output is known."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tagkin import Library
from tagkin.builtin_vocabulary.concepts import build_paths
from tagkin.builtin_vocabulary.matching import find_concept
from tagkin.builtin_vocabulary.text_vectors import VECTORS_FILE
from tagkin.features import create_extractor
from tagkin.keywords import get_leaf
from tagkin.workspace import extractor_pool

SUBJECTS = ["dog", "beach", "turkey", "sunset"]
PHOTOS_PER_SUBJECT = 12
DOG, BEACH = "Animals|Mammals|dog", "Nature|coast|beach"
with np.load(VECTORS_FILE) as arrays:
    TEXT_VECTORS = arrays["vectors"].astype(np.float32)


class SubjectEncoder:
    """Maps a photo's first pixel to a subject's vector, with SigLIP 2's range of cosines."""

    input_size, batch_size = 8, 8

    def __init__(self):
        self.version = create_extractor("siglip2").get_text_encoder().version

    def load_model(self, reporter):
        pass

    def get_text_encoder(self):
        return self

    def encode_texts(self, texts):
        return TEXT_VECTORS[[find_concept(text, "en") or 0 for text in texts]]

    def extract_features(self, images):
        vectors, center = [], TEXT_VECTORS.mean(axis=0)
        for subject, number, _ in (image.getpixel((0, 0)) for image in images):
            offset = self.encode_texts([SUBJECTS[subject]])[0] - center
            signal = 0.06 * center + 0.12 * offset / (offset @ offset)
            noise = np.random.default_rng([subject, number]).normal(0, 0.004, len(center))
            vectors.append(np.append(signal + noise, np.sqrt(1 - signal @ signal)))
        return np.array(vectors, np.float32)


@pytest.fixture(autouse=True)
def subject_encoder(monkeypatch):
    """Photo vectors get an extra dimension that text lacks, like the encoders' modality gap."""
    padded = np.pad(TEXT_VECTORS, ((0, 0), (0, 1)))
    encoder, text_encoder = SubjectEncoder(), SubjectEncoder()
    encoder.version = "subjects"
    encoder.get_text_encoder = lambda: text_encoder
    text_encoder.encode_texts = lambda texts: np.pad(encoder.encode_texts(texts), ((0, 0), (0, 1)))
    monkeypatch.setattr(extractor_pool, "create_extractor", lambda *_, **__: encoder)
    monkeypatch.setattr("tagkin.learning.vocabulary_columns.load_text_vectors", lambda _: padded)


@pytest.fixture
def photos(tmp_path):
    directory = tmp_path / "photos"
    directory.mkdir()
    for index, subject in enumerate(SUBJECTS):
        for number in range(PHOTOS_PER_SUBJECT):
            Image.new("RGB", (8, 8), (index, number, 0)).save(directory / f"{subject}-{number}.png")
    return directory


@pytest.fixture
def write_table(photos):
    """Write a table in which half of the photos of some subjects have the given keyword."""

    def write_keywords(**keywords):
        rows = (
            f"{subject}-{number}.png,{keywords.get(subject, '') if number % 2 else ''}"
            for subject in SUBJECTS
            for number in range(PHOTOS_PER_SUBJECT)
        )
        (photos / "photos.csv").write_text("\n".join(["photo,keywords", *rows]), "utf-8")
        return photos / "photos.csv"

    return write_keywords


@pytest.fixture
def suggest(cli):
    """Run `suggest`, and return each photo's probabilities by keyword, by file stem."""

    def run_suggest(*arguments):
        result = cli("suggest", *arguments, "--format", "jsonl")
        assert result.status == 0, result.err
        return {
            Path(record["photo"]).stem: {k["keyword"]: k["probability"] for k in record["keywords"]}
            for record in map(json.loads, result.out.splitlines())
        }

    return run_suggest


@pytest.fixture
def rank_all(suggest, photos):
    """Return the probability of every keyword for the photo with the file stem `stem`."""

    def rank_keywords(source, stem, *options):
        target = photos.parent / "target.csv"
        target.write_text(f"photo\n{photos / stem}.png\n", "utf-8")
        return suggest(source, target, "--top", 3000, *options)[stem]

    return rank_keywords


def test_library_without_keywords_gets_builtin_keywords_and_a_caveat(cli, suggest, photos):
    assert "generic" in cli("suggest", photos, "--top", 10).err
    suggestions = suggest(photos, "--top", 10)
    assert {len(keywords) for keywords in suggestions.values()} == {10}
    assert next(iter(suggestions["beach-0"])) == BEACH
    assert "Light|sunset" in suggestions["sunset-0"]
    assert "Light|sunrise" not in suggestions["sunset-0"]


def test_precision_with_top_gives_at_most_top_safe_keywords(suggest, photos):
    safe = suggest(photos, "--precision", 0.15)
    assert len(safe["beach-0"]) > 1 and BEACH not in safe["dog-0"]
    limited = suggest(photos, "--precision", 0.15, "--top", 1)
    assert limited == {photo: dict(list(keywords.items())[:1]) for photo, keywords in safe.items()}
    assert not any(suggest(photos, "--precision", 1, "--top", 3).values())


def test_language_and_exclusion(suggest, photos):
    keywords = suggest(photos, "--top", 3, "--vocabulary", "builtin:de", "--exclude", "Tiere")
    assert "Natur|Küste|Strand" in keywords["beach-0"]
    assert not [keyword for keyword in keywords["dog-0"] if keyword.startswith("Tiere")]


def test_none_turns_the_default_off(cli, photos):
    result = cli("suggest", photos, "--vocabulary", "none")
    assert result.status == 2 and "no keywords to learn from" in result.err


def test_own_keywords_turn_the_default_off_even_if_one_is_a_builtin_path(suggest, write_table):
    assert set(suggest(write_table(beach=BEACH), "--top", 5)["dog-0"]) <= {BEACH, "Nature|coast"}


def test_own_spelling_and_hierarchy_win(rank_all, write_table):
    table = write_table(dog="Pets|Dogs", beach="Holidays")
    keywords = rank_all(table, "dog-0", "--vocabulary", "builtin")
    assert {"Pets|Dogs", "Pets|Dogs|beagle", "Holidays", BEACH} <= keywords.keys()
    assert keywords["Pets|Dogs"] > 0.5
    assert not [keyword for keyword in keywords if get_leaf(keyword) in ("dog", "Animals")]


def test_a_homonym_gets_no_zero_shot_score(rank_all, write_table):
    table = write_table(beach="Trips|Turkey", dog="Rex")
    with_builtin = rank_all(table, "turkey-0", "--vocabulary", "builtin")
    alone = rank_all(table, "turkey-0")
    assert with_builtin["Trips|Turkey"] == pytest.approx(alone["Trips|Turkey"], abs=1e-5)


def test_decisions_take_over_gradually_and_outlast_a_write(cli, rank_all, photos):
    def get_probability():
        return rank_all(photos, "sunset-0")["Light|sunset"]

    probabilities = [get_probability()]
    with Library.open(photos) as library, library.review() as review:
        review.wait()
        assert review.status().can_suggest and not review.status().n_tagged
        assert BEACH in [count.keyword for count in review.overview().keywords if count.n_suggested]
        review.accept(review.photo_id(photos / "beach-1.png"), BEACH)
        for number in range(1, 7):
            review.reject(review.photo_id(photos / f"sunset-{number}.png"), "Light|sunset")
            probabilities.append(get_probability())
    assert probabilities == sorted(probabilities, reverse=True)
    assert probabilities[0] > 0.5 > 0.2 > probabilities[-1]
    assert cli("apply", photos, "--app", "digikam", "--yes").status == 0
    assert get_probability() == pytest.approx(probabilities[-1], abs=0.01)


def test_apply_writes_unconfirmed_builtin_keywords(cli, photos):
    options = "--precision", 0.5, "--vocabulary", "builtin:fr", "--app", "digikam", "--yes"
    assert cli("apply", photos, *options).status == 0
    with Library.open(photos) as library:
        beach = next(photo for photo in library.keywords().photos if "beach-0" in photo.path)
        assert "Nature|côte|plage" in beach.unconfirmed and not beach.confirmed
        # Later runs stay in the language of the written keywords.
        keywords = {entry.keyword for item in library.suggest(top=3) for entry in item.keywords}
    assert keywords and keywords <= set(build_paths("fr"))


@pytest.mark.parametrize("own_keywords", [{}, {"dog": "Dogs", "beach": "Holidays"}])
def test_saved_model_predicts_like_the_library(cli, suggest, write_table, tmp_path, own_keywords):
    table, model = write_table(**own_keywords), tmp_path / "model.tagkin"
    with Library.open(table, vocabulary="builtin") as library:
        with library.review() as review:
            review.reject(review.photo_id(table.parent / "sunset-2.png"), "Light|sunset")
        library.learn(model, exact_context=True)
    expected = suggest(table, "--top", 20, "--vocabulary", "builtin")["sunset-0"]
    assert suggest(model, table, "--top", 20)["sunset-0"] == pytest.approx(expected, abs=0.01)
    assert "generic" in cli("suggest", model, table).err


def test_all_completes_tagged_photos_with_builtin_keywords(suggest, write_table):
    table = write_table(dog="Rex", beach="Holidays")
    assert (
        BEACH in suggest(table, "--all", "--precision", 0.5, "--vocabulary", "builtin")["beach-1"]
    )


def test_precision_offers_only_listed_words_that_are_built_in(suggest, write_table, tmp_path):
    word_list = tmp_path / "words.txt"
    word_list.write_text("Beaches\nsunset\nsunsets\nOslo\n")
    arguments = write_table(dog="Rex"), "--vocabulary", word_list
    safe = suggest(*arguments, "--precision", 0.5)
    assert set(safe["beach-0"]) == {"Beaches"} and set(safe["sunset-0"]) == {"sunset"}
    assert "Oslo" in suggest(*arguments, "--top", 5)["beach-0"]


def test_only_own_keywords_cite_photos(write_table):
    with Library.open(write_table(dog="Dogs", beach="Holidays"), vocabulary="builtin") as library:
        dog = next(item for item in library.suggest(top=5) if "dog-0" in item.photo)
    evidence = {entry.keyword: entry.evidence for entry in dog.keywords}
    assert [Path(path).stem[:3] for path in evidence.pop("Dogs")] == ["dog"] * 3
    assert not any(paths for keyword, paths in evidence.items() if keyword != "Holidays")


def test_a_language_alone_is_answered_with_the_builtin_value(cli, photos):
    result = cli("suggest", photos, "--vocabulary", "de")
    assert result.status == 2 and "Error: Give --vocabulary builtin:de," in result.err


def test_own_keywords_keep_their_explanation_beside_the_builtin_ones(photos):
    rows = [
        f"{subject}-{number}.png,{f'Trip {number // 3};{subject}' if index < 3 else ''},"
        f"2024-0{1 + number // 3}-01T10:{index}{number % 3}"
        for index, subject in enumerate(SUBJECTS)
        for number in range(PHOTOS_PER_SUBJECT)
    ]
    (photos / "photos.csv").write_text("\n".join(["photo,keywords,time", *rows]), "utf-8")

    def explain_trips(vocabulary):
        return {
            (suggestion.photo, item.keyword): (item.reason, item.evidence)
            for suggestion in Library.open(photos / "photos.csv").suggest(
                top=3000, vocabulary=vocabulary
            )
            for item in suggestion.keywords
            if item.keyword.startswith("Trip ")
        }

    explanations = explain_trips("builtin")
    assert explanations == explain_trips("none")
    assert explanations[str(photos / "sunset-0.png"), "Trip 0"][0] == "same hour as"
