import pytest

from tagkin.keywords.vocabulary import build_vocabulary
from tagkin.photo import Photo, ReadingOptions


def create_vocabulary(*keyword_sets, **options):
    photos = [Photo(f"/{n}.jpg", tuple(words)) for n, words in enumerate(keyword_sets)]
    return build_vocabulary(photos, ReadingOptions(**options))


def test_most_frequent_spelling_is_canonical():
    vocabulary = create_vocabulary(["CÃO"], ["cão", "007"], ["cão", "7"])
    assert (vocabulary.keywords, vocabulary.counts) == (["007", "7", "cão"], [1, 1, 3])
    assert (vocabulary.index(" Ca\u0303o"), vocabulary.index("cat")) == (2, None)


def test_flat_keyword_maps_to_unique_path():
    vocabulary = create_vocabulary(
        ["Animals|dog", "dog"], ["Dog", "bass"], ["Fish|bass", "Music|bass", "auto|dog", "A|cat"]
    )
    assert vocabulary.keywords == ["Animals|dog", "A|cat", "bass", "Fish|bass", "Music|bass"]
    assert [vocabulary.index(word) for word in ("dog", "cat", "bass")] == [0, 1, 2]
    assert vocabulary.n_photos["Animals|dog"] == 2


@pytest.mark.parametrize(
    "date",
    ["2019", "2019-06-30", "30.06.2019", "20190630", "Fall 2023", "When|2019|June", "1980s"],
)
def test_dates_are_excluded(date):
    assert create_vocabulary([date], ["dog"]).left_out == {date: "a date"}


@pytest.mark.parametrize("keyword", ["2019|Wedding", "Peugeot 2008", "1.10", "747", "march"])
def test_numbers_and_months_alone_are_learned(keyword):
    assert create_vocabulary([keyword]).keywords == [keyword]


def test_people_and_unconfirmed_keywords():
    photos = [
        Photo("/a.jpg", ("People|Ann", "sea"), people=("ann",)),
        Photo("/b.jpg", ("Ann", "guess", "sea"), unconfirmed=("guess", "sea")),
    ]
    vocabulary = build_vocabulary(photos)
    assert (vocabulary.keywords, vocabulary.counts, vocabulary.n_tagged) == (["sea"], [1], 1)
    assert vocabulary.left_out == {"People|Ann": "a person's name"}
    assert build_vocabulary(photos, ReadingOptions(include=("People",))).index("Ann") == 0


def test_import_preset_leaves_photos_untagged():
    vocabulary = create_vocabulary(*[["mine"]] * 20, *[["mine", "dog"]] * 5, *[[]] * 10)
    assert (vocabulary.left_out, vocabulary.n_tagged) == ({"mine": "on nearly every photo"}, 5)
    assert create_vocabulary(*[["dog"]] * 20, *[[]] * 20).keywords == ["dog"]


def test_deeper_filter_takes_precedence():
    vocabulary = create_vocabulary(
        ["Who|Pets|Rex", "Who|Bob", "Whole", "Work|todo", "2019"],
        ["bob"],
        exclude=("who", "todo", "tyop"),
        include=("Who|Pets", "2019"),
    )
    assert vocabulary.keywords == ["2019", "Whole", "Who|Pets|Rex"]
    assert vocabulary.left_out == {"Who|Bob": "excluded", "Work|todo": "excluded"}
    assert (vocabulary.index("bob"), vocabulary.unmatched) == (None, ["tyop"])
