import json

import pytest
from atlas import marked, small_gazetteer

from topolocate.schemas.errors import InputError, SettingsError
from topolocate.schemas.records import Document
from topolocate.tasks.annotation.ambiguity import describe, measure
from topolocate.tasks.annotation.annotate import annotate
from topolocate.tasks.corpora.read import iter_corpus


@pytest.fixture(scope="module")
def gazetteer(tmp_path_factory):
    return small_gazetteer(tmp_path_factory.mktemp("gazetteer"))


@pytest.fixture
def tagged(gazetteer, tmp_path):
    def run(text, table=None, **options):
        if table is not None:
            options["overrides"] = tmp_path / "overrides.csv"
            options["overrides"].write_text(table, encoding="utf-8")
        annotate([Document("d", text)], tmp_path / "out.jsonl", gazetteer, **options)
        toponyms = json.loads((tmp_path / "out.jsonl").read_bytes())["toponyms"]
        assert all(text[t["start"] : t["end"]] == t["text"] for t in toponyms)
        return [t.get("place_id") for t in toponyms]

    return run


def test_a_capital_is_preferred_to_a_larger_state(tagged):
    assert tagged("Talks in Washington went on.") == ["dc"]


def test_a_village_is_not_preferred_to_a_country(tagged):
    assert tagged("Trade with China grew.") == ["cn"]


def test_a_country_is_not_given_up_for_a_town_abroad(tagged):
    assert tagged("Aid went to Jamaica and Gao.") == ["jm", "gao"]


def test_the_preference_ignores_discriminators(tagged):
    assert tagged("Rain in Paris, Texas.") == ["paris", "tx"]


@pytest.mark.parametrize(
    "text",
    [
        "They met James Baker today.",
        "They met Mr. Houston today.",
        "Shares of Houston Industries fell.",
        "It ends in March, he said.",
        "DocumentFeatures is good, and so he likes reading.",
        "Baker said so.",
        "A report by the GAO said so.",
        "A spokesman for the White House said so.",
    ],
)
def test_people_firms_and_words_are_left_out(tagged, text):
    assert tagged(text) == []


def test_a_small_town_needs_a_cue(tagged):
    assert tagged("A fire in Baker spread. Baker is safe.") == ["baker", "baker"]
    assert tagged("Acton, MT is small.", method="combined") == ["acton-mt", "mt"]


def test_a_lower_case_text_can_be_scanned(tagged):
    assert tagged("rain in houston") == []
    assert tagged("rain in houston", case_sensitive=False) == ["houston"]
    assert tagged("trust in baker", case_sensitive=False) == []


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("Paris is wet. So is Paris, Texas, and Dallas.", ["paris-tx", "paris-tx", "tx", None]),
        ("Paris, Texas is not Paris, France. Paris!", ["paris-tx", "tx", "paris", "fr", None]),
        ("Storms hit Texas, Oklahoma and more.", [None, None]),
        ("From Paris to Texas.", [None, None]),
        ("Apples from the state of Washington.", ["wa"]),
        ("A mill in China, Texas shut.", ["china-tx", "tx"]),
    ],
)
def test_discriminators_and_one_sense(tagged, text, places):
    assert tagged(text, method="discriminators") == places


def test_combined_falls_back_on_the_preference(tagged):
    assert tagged("Paris, Texas and Dallas.", method="combined") == ["paris-tx", "tx", "dallas"]


@pytest.mark.parametrize(
    "table",
    [
        "name,kind\nparis,ppl\n",
        "name,place_id\nParis,paris-tx\n",
        "Name;Country\nParis;United States\n",
        "\ufeffname,country,state\r\n\r\nParis,us,TX\r\n",
    ],
)
def test_an_override_outranks_the_preference(tagged, table):
    assert tagged("Rain in Paris.", table) == ["paris-tx"]


def test_an_override_bars_a_name_or_admits_it(tagged):
    assert tagged("Baker and Dallas.", "name,kind\nDallas,none\nBaker,ppl\n") == ["baker"]


def test_a_discriminator_outranks_an_override(tagged):
    assert tagged("Paris, France.", "name,kind\nParis,ppl\n", method="combined") == ["paris", "fr"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name,kind\nAtlantis,ppl\n", "row 2: the gazetteer has no 'Atlantis'"),
        ("name,kind\nParis,civil\n", "row 2: no entry for 'Paris' fits.*id paris-tx"),
        ("name,place_id\nParis,nowhere\n", "row 2: no entry"),
        ("name,kind\nParis,\n", "row 2: nothing says"),
        ("name,kind\nParis,ppl\nPARIS,capital\n", "row 3: row 2 gives"),
        ("town,kind\nParis,ppl\n", "no column named name"),
    ],
)
def test_a_bad_override_is_named(tagged, table, message):
    with pytest.raises(InputError, match=message):
        tagged("Paris", table)


def test_the_output_is_a_machine_labelled_corpus(gazetteer, tmp_path):
    documents = [Document("raw", "Houston and France."), marked("[Paris|ppl] and [Zzz|ppl]", "m")]
    counts = annotate(documents, tmp_path / "corpora" / "x.jsonl", gazetteer)
    read = list(iter_corpus(tmp_path / "corpora" / "x.jsonl"))
    assert [d.labels for d in read] == ["machine", "machine"]
    assert [t.kind for d in read for t in d.toponyms] == ["ppl", "civil", "capital", None]
    assert (counts["documents"], counts["toponyms"], counts["labelled"]) == (2, 4, 3)


def test_a_failure_leaves_the_old_file(gazetteer, tmp_path):
    def broken():
        yield Document("a", "Paris")
        raise InputError("cut short")

    target = tmp_path / "x.jsonl"
    target.write_text("old")
    for documents in (broken(), []):
        with pytest.raises(InputError):
            annotate(documents, target, gazetteer)
    with pytest.raises(InputError, match="a folder"):
        annotate([Document("a", "Paris")], tmp_path, gazetteer)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["-", "news.csv", "news.jsonl.gz"])
def test_a_name_that_promises_another_format_is_refused(gazetteer, tmp_path, name):
    with pytest.raises(SettingsError, match=r"ends in \.jsonl"):
        annotate([Document("a", "Paris")], tmp_path / name, gazetteer)
    assert not list(tmp_path.iterdir())


def test_ambiguity_counts(gazetteer):
    texts = [
        "Acton, MT is small. But all the people who live there love Acton. Yes, Acton, MT.",
        "Paris is one two three four five from Texas. Houston is unique. James Baker left.",
    ]
    documents = [Document(str(n), text) for n, text in enumerate(texts)]
    result = measure(documents, gazetteer)
    # Ambiguous: Acton, Paris and Texas. Only Acton ever has a discriminator.
    assert (result["names"], result["ambiguous_names"], result["bare_names"]) == (6, 3, 2)
    assert (result["repeats"], result["bare_repeats_percent"]) == (2, 50.0)
    assert result["places"]["names"] == 5
    assert result["worst"][0]["name"] == "Acton"
    assert "66.67%" in describe(result)
    assert measure(documents, gazetteer, window=8)["bare_names"] == 1


def test_a_name_whose_entries_lie_together_does_not_matter(gazetteer):
    result = measure([Document("a", "Talks on Monaco and Paris.")], gazetteer)
    assert result["places"]["ambiguous_names"] == 2
    assert [name["name"] for name in result["worst"]] == ["Paris"]


def test_an_area_that_holds_every_entry_discriminates_nothing(gazetteer):
    result = measure([Document("a", "Acton, United States")], gazetteer)
    assert result["bare_names_percent"] == 100


def test_ambiguity_without_toponyms_or_documents(gazetteer):
    result = measure([Document("a", "nothing here")], gazetteer)
    assert result["bare_names_percent"] is None
    assert "Distinct names" in describe(result)
    with pytest.raises(InputError, match="no text"):
        measure([], gazetteer)
    with pytest.raises(SettingsError, match="window 0"):
        measure([], gazetteer, window=0)


def test_files_that_share_ids_still_make_a_corpus(gazetteer, tmp_path):
    documents = [Document(name, "Rain in Paris.") for name in ("1", "1#2", "1", "2", "1", "1#3")]
    counts = annotate(documents, tmp_path / "out.jsonl", gazetteer)
    ids = [document.id for document in iter_corpus(tmp_path / "out.jsonl")]
    assert (ids, counts["renamed_ids"]) == (["1", "1#2", "1#3", "2", "1#4", "1#3#2"], 3)
