"""`suggest --vocabulary` and `learn --vocabulary`, with a tiny SigLIP model."""

import json

import pytest

from tagkin.demo import paint_library
from tests.features.neural.tiny_models import write_siglip

WORDS = {"dog", "cat", "château"}


@pytest.fixture(autouse=True)
def tiny_model(tmp_path, monkeypatch):
    write_siglip(tmp_path / "models" / "siglip2-base-patch16-224")
    monkeypatch.setenv("TAGKIN_MODELS", str(tmp_path / "models"))


@pytest.fixture
def library(tmp_path):
    paint_library(tmp_path / "photos", 24, width=48)
    return tmp_path / "photos"


@pytest.fixture
def word_list(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("\n".join(sorted(WORDS)), "utf-8")
    return path


def suggest_keywords(cli, *arguments):
    """Run `suggest` and return the keywords of all photos as one set."""
    result = cli("suggest", *arguments, "--format", "jsonl")
    assert result.status == 0, result.err
    records = map(json.loads, result.out.splitlines())
    return {entry["keyword"] for record in records for entry in record["keywords"]}


def test_suggest_adds_listed_words_to_learned_keywords(cli, library, word_list):
    learned = suggest_keywords(cli, library, "--top", 50)
    assert learned and learned.isdisjoint(WORDS)
    assert suggest_keywords(cli, library, "--top", 50, "--vocabulary", word_list) == learned | WORDS


def test_suggest_uses_only_listed_words_for_untagged_source(cli, library, word_list):
    table = library / "untagged.csv"
    table.write_text("\n".join(["photo", *map(str, library.rglob("*.jpg"))]), "utf-8")
    assert suggest_keywords(cli, table, "--top", 3, "--vocabulary", word_list) == WORDS


def test_precision_withholds_unknown_words_without_examples(cli, library, word_list):
    result = cli("suggest", library, "--precision", 0.5, "--vocabulary", word_list)
    assert result.status == 0 and "--top" in result.err
    suggested = suggest_keywords(cli, library, "--precision", 0.5, "--vocabulary", word_list)
    assert "château" not in suggested


def test_learn_saves_listed_words(cli, library, word_list, tmp_path):
    model = tmp_path / "model.tagkin"
    assert cli("learn", library, "-o", model, "--vocabulary", word_list).status == 0
    assert suggest_keywords(cli, model, library, "--top", 50) > WORDS


@pytest.mark.parametrize("command", ["suggest", "learn"])
def test_empty_word_list_is_an_input_error(cli, library, word_list, tmp_path, command):
    word_list.write_text("\n")
    model = tmp_path / "model.tagkin"
    options = ["-o", model] if command == "learn" else []
    result = cli(command, library, *options, "--vocabulary", word_list)
    assert result.status == 2 and f"{word_list} lists no keywords" in result.err
    assert not model.exists()
