import socket

import pytest

import tagkin
from tagkin.errors import InputError
from tagkin.keywords import get_leaf
from tagkin.keywords.thesaurus import Thesaurus
from tagkin.tables.word_lists import read_thesaurus_file
from tests.sinks.builders import create_image
from tests.sinks.table.test_csv_round_trip import export_with_actions, write_actions
from tests.sources.builders import RecordingReporter, build_subject_packet, write_file, write_jpeg

PREFIXES = """
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix dct: <http://purl.org/dc/terms/> .
@prefix : <urn:example:> .
"""
RDF_XML = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
  xmlns="http://www.w3.org/2004/02/skos/core#">
<Concept rdf:about="urn:example:v"><prefLabel>Vehicles</prefLabel></Concept>
<Concept rdf:about="urn:example:a"><prefLabel>Automobiles</prefLabel><altLabel>cars</altLabel>
  <broader rdf:resource="urn:example:v"/></Concept></rdf:RDF>"""
EQUIVALENT_FILES = {
    "lightroom.txt": "Vehicles\n\tAutomobiles\n\t\t{cars}\n",
    "paths.txt": "Vehicles\nVehicles > Automobiles\n{cars}\n",
    "columns.csv": "Term,Use for,Broader term\nVehicles,,\nAutomobiles,cars,vehicles\n",
    "tabs.csv": "Term\tUse for\tBroader\nVehicles\t\t\nAutomobiles\tcars\tVehicles\n",
    "skos.rdf": RDF_XML,
    "skos.ttl": PREFIXES
    + ':s a skos:ConceptScheme; skos:prefLabel "Scheme"; owl:imports <other.ttl> .'
    ':v skos:prefLabel "Vehicles"; skos:narrower :a .'
    ':a xl:prefLabel [xl:literalForm "Automobiles"] .'
    ':c skos:prefLabel "cars"; owl:deprecated true; dct:isReplacedBy :a .',
}


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_formats_give_the_same_terms_without_network(tmp_path, monkeypatch, name):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("opened a connection"))
    entries = read_thesaurus_file(write_file(tmp_path / name, EQUIVALENT_FILES[name]))
    assert entries == (("Vehicles", ()), ("Vehicles|Automobiles", ("cars",)))


def test_external_entity_is_not_loaded(tmp_path):
    entity = write_file(tmp_path / "entity.txt", "loaded").as_uri()
    text = f'<!DOCTYPE rdf:RDF [<!ENTITY e SYSTEM "{entity}">]>{RDF_XML.replace("cars", "cars&e;")}'
    assert read_thesaurus_file(write_file(tmp_path / "s.rdf", text))[1][1] == ("cars",)


def test_synonym_after_children_belongs_to_its_parent(tmp_path):
    path = write_file(tmp_path / "w.txt", "Vehicles\n\tBoats\n\t{transport}\n")
    assert read_thesaurus_file(path) == (("Vehicles", ("transport",)), ("Vehicles|Boats", ()))


def test_languages_and_cycles(tmp_path):
    text = (
        ':a skos:prefLabel "Dogs"@en-GB, "Hunde"@de; skos:broader :b .'
        ':b skos:prefLabel "Pets"@en, "Haustiere"@de; skos:broader :a .'
    )
    path, notes = write_file(tmp_path / "s.ttl", PREFIXES + text), RecordingReporter()
    assert dict(read_thesaurus_file(path, None, notes))["Pets|Dogs"] == ("Hunde",)
    assert "--thesaurus-language" in notes.text
    assert dict(read_thesaurus_file(path, "de"))["Haustiere|Hunde"] == ("Dogs",)
    with pytest.raises(InputError, match=r"de, en.*\n.*'fr'"):
        read_thesaurus_file(path, "fr")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("s.jsonld", "{}", "JSON-LD"),
        ("s.ttl", ":a :b", "not valid Turtle"),
        ("s.rdf", "<rdf", "not valid RDF/XML"),
        ("s.ttl", PREFIXES, "no concept"),
    ],
)
def test_invalid_file_raises(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_thesaurus_file(write_file(tmp_path / name, text))


@pytest.mark.parametrize(
    ("keyword", "expected"),
    [
        ("TURKEY", "Birds|Turkey"),
        ("Birds|gobbler", "Birds|Turkey"),
        ("Places|Turkey", None),
        ("Cranes", None),
        ("Old|Machines|cranes", "Machines|Cranes"),
        ("Topics|Boats", "Boats"),
        ("Boats.", "Boats"),
        ("ship", None),
    ],
)
def test_find_term(keyword, expected):
    entries = {"Birds|Turkey": ("gobbler", "boats"), "Birds|Cranes": (), "Machines|Cranes": ()}
    assert Thesaurus((*entries.items(), ("Boats", ()))).find_term(keyword) == expected


def test_only_preferred_terms_are_learned_and_written(tmp_path):
    thesaurus = write_file(tmp_path / "w.txt", EQUIVALENT_FILES["lightroom.txt"])
    source = write_file(
        tmp_path / "t.csv", "photo,tags\na.jpg,Cars; misc\nb.jpg,\nc.jpg,automobiles\n"
    )
    library = tagkin.Library.open(source, thesaurus=thesaurus)
    assert library.keywords().photos[0].keywords == ("Vehicles|Automobiles", "misc")
    assert library.vocabulary().keywords == ["Vehicles|Automobiles"]
    assert library.vocabulary().left_out == {"misc": "outside the thesaurus"}
    actions = ["a-Vehicles|Automobiles", "b+Vehicles|Automobiles", "c+Vehicles|Automobiles"]
    output = export_with_actions(source, actions, thesaurus=thesaurus)
    assert output.read_text() == "photo,tags\na.jpg,misc\nb.jpg,Automobiles\nc.jpg,automobiles\n"


def test_only_preferred_terms_are_suggested(tmp_path, sample_library):
    plain = tagkin.Library.open(sample_library.directory, features="color-moments")
    first, second, *_ = map(get_leaf, plain.vocabulary().keywords)
    thesaurus = write_file(tmp_path / "w.txt", f"One\n\t{{{first}}}\nTwo\n\t{{{second}}}\n")
    library = tagkin.Library.open(
        sample_library.directory, features="color-moments", thesaurus=thesaurus
    )
    suggested = {entry.keyword for photo in library.suggest(top=5) for entry in photo.keywords}
    assert suggested == {"One", "Two"}
    plain.learn(tmp_path / "plain.tagkin")
    with pytest.raises(InputError, match="not a preferred term"):
        model = tagkin.Library.open(tmp_path / "plain.tagkin", thesaurus=thesaurus)
        model.suggest(sample_library.directory)


def test_removing_a_term_removes_its_synonym_from_a_sidecar(tmp_path):
    thesaurus = write_file(tmp_path / "w.txt", EQUIVALENT_FILES["lightroom.txt"])
    write_jpeg(tmp_path / "photos/a.jpg")
    sidecar = write_file(tmp_path / "photos/a.jpg.xmp", build_subject_packet("cars", "misc"))
    library = tagkin.Library.open(sidecar.parent, thesaurus=thesaurus, app="digikam")
    actions = write_actions(sidecar.parent, ["a-Vehicles|Automobiles"])
    library.apply(library.plan_apply(table=actions))
    assert tagkin.Library.open(sidecar.parent).keywords().photos[0].keywords == ("misc",)


@pytest.mark.parametrize("flags", [[], ["--no-duplicates"]])
def test_audit_lists_outside_terms_and_export_applies_its_actions(tmp_path, cli, flags):
    thesaurus = write_file(tmp_path / "w.txt", EQUIVALENT_FILES["lightroom.txt"])
    source = write_file(tmp_path / "t.csv", "photo,tags\na.jpg,Automobile; misc\nb.jpg,Misc\n")
    for seed, name in enumerate(("a.jpg", "b.jpg")):
        create_image(seed).save(tmp_path / name)
    options = ["--thesaurus", thesaurus, "--features", "color-moments", *flags]
    assert "Outside the thesaurus" in cli("audit", source, *options).out
    header, *rows = cli("audit", source, *options, "--format", "csv").out.splitlines()
    assert rows == ["outside,,Misc,,1.0,", "outside,,Automobile,Vehicles|Automobiles,1.0,"]

    command = ["export", source, "--thesaurus", thesaurus, "-o", tmp_path / "o.csv", "--from"]
    actions = write_file(tmp_path / "a.csv", f"{header}\n{rows[0]}merge\n")
    assert "needs the preferred term" in cli(*command, actions).err
    cli(*command, write_file(actions, f"{header}\n{rows[0]}remove\n{rows[1]}merge\n"))
    assert (tmp_path / "o.csv").read_text() == "photo,tags\na.jpg,Automobiles\nb.jpg,\n"
