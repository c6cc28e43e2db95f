"""The one matcher over tokens, and the candidates of names."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topolocate.models.gazetteer.build import write_index
from topolocate.models.gazetteer.entries import NamedPlace
from topolocate.models.gazetteer.hashing import Keys, hashed, joined
from topolocate.models.gazetteer.index import SORTS, VARIANTS, Index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.matcher import longest, match_names
from topolocate.models.gazetteer.variants import find_candidates
from topolocate.models.text.tokens import tokenise
from topolocate.schemas.records import Place

NAMES = """New York|York|Saint Louis|O'Fallon|Ina|USA|Trinidad and Tobago|Paris|서울|ירושלים|תל אביב
|İzmir|Київ|Αθήνα|भारत|تهران|السودان|ঢাকা|南京市|南京|เชียงใหม่|Северная Корея|Ростовская область
|Basilicata|Holland|Kiambu|Lake Baikal|Ohio|Paris, Ohio""".replace("\n", "").split("|")


@pytest.fixture(scope="module")
def gazetteer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("matcher")
    places = [Place(name, name, 0, 0, "ppl", "PPL", population=10**5) for name in NAMES]
    places += [Place("2", "York", 0, 0, "water", "STM"), Place("user:1", "Pit 4 (A)", 0, 0, "", "")]
    entries = [NamedPlace(place, prominence=20) for place in places]
    france = Place("FR", "France", 0, 0, "civil", "PCLI")
    write_index(folder, [*entries, NamedPlace(france, demonyms=["Frenchmen"], iso_codes=["FR"])])
    return Gazetteer(Index(folder))


def described(gazetteer, tokens, matches):
    spans = zip(
        tokens.text[matches.first], matches.start, matches.end, matches.variant, strict=True
    )
    return [
        (tokens.texts[text][start:end], id, VARIANTS[variant])
        for (text, start, end, variant), id in zip(spans, gazetteer.ids(matches.row), strict=True)
    ]


@pytest.mark.parametrize(
    ("text", "span", "id", "variant"),
    [
        ("in NEW\nYORK now", "NEW\nYORK", "New York", "written"),
        ("St. Louis", "St. Louis", "Saint Louis", "written"),
        ("O’Fallon", "O’Fallon", "O'Fallon", "written"),
        ("the U.S.A.", "U.S.A", "USA", "written"),
        ("Trinidad &amp; Tobago", "Trinidad &amp; Tobago", "Trinidad and Tobago", "written"),
        ("at Pit 4 (A)", "Pit 4 (A", "user:1", "written"),
        ("#newyork", "newyork", "New York", "rejoined"),
        ("#prayforparis", "paris", "Paris", "rejoined"),
        ("서울에서는", "서울", "서울", "clitic"),
        ("בירושלים", "ירושלים", "ירושלים", "clitic"),
        ("ובתל אביב", "תל אביב", "תל אביב", "clitic"),
        ("بالسودان", "السودان", "السودان", "clitic"),
        ("ঢাকায়", "ঢাকা", "ঢাকা", "clitic"),
        ("İzmir'de", "İzmir", "İzmir", "written"),
        ("της Αθήνας", "Αθήνας", "Αθήνα", "inflected"),
        ("в Северной Корее", "Северной Корее", "Северная Корея", "inflected"),
        ("в Ростовской области", "Ростовской области", "Ростовская область", "inflected"),
        ("भारतीय", "भारतीय", "भारत", "derived"),
        ("تهرانی", "تهرانی", "تهران", "derived"),
        ("在南京市停电", "南京市", "南京市", "written"),
        ("ที่เชียงใหม่และ", "เชียงใหม่", "เชียงใหม่", "written"),
    ],
)
def test_a_name_is_found(gazetteer, text, span, id, variant):
    tokens = tokenise([text])
    matches = longest(match_names(gazetteer, tokens))
    assert described(gazetteer, tokens, matches) == [(span, id, variant)]


def test_a_name_keeps_to_its_words_and_its_text(gazetteer):
    tokens = tokenise(["in a New", "York. Paris, Ohio"])
    found = described(gazetteer, tokens, match_names(gazetteer, tokens))
    assert [id for _, id, _ in found] == ["York", "Paris", "Ohio"]


def test_of_overlapping_matches_the_longest_and_then_the_first_stays(tmp_path):
    names = "Ay", "Ay Bee", "Bee Ay", "Ay Cee Dee"
    write_index(tmp_path, [NamedPlace(Place(name, name, 0, 0, "", "")) for name in names])
    gazetteer = Gazetteer(Index(tmp_path))
    matches = longest(match_names(gazetteer, tokenise(["Ay Bee Ay Bee Ay, Bee Ay Cee Dee, Ay"])))
    assert gazetteer.ids(matches.row) == ["Ay Bee", "Ay Bee", "Ay", "Ay Cee Dee", "Ay"]


def test_matches_overlap_and_tell_of_all_namesakes(gazetteer):
    matches = match_names(gazetteer, tokenise(["New York"]))
    assert (gazetteer.ids(matches.row), matches.count.tolist()) == (["New York", "York"], [1, 2])
    assert matches.kinds[1] == 1 << SORTS.index("ppl") | 1 << SORTS.index("water")
    assert sorted(gazetteer.ids(gazetteer.entries(matches.name[1:]).row)) == ["2", "York"]


PIECES = [*NAMES, "New", "St", "s", "에서", "ב", " ", " ", ", ", ".", "'", "-", "#", "\n", "\ud800"]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), max_size=4)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(TEXTS)
def test_answers_do_not_depend_on_the_batch(gazetteer, texts):
    def matched(batch):
        tokens = tokenise(batch)
        return described(gazetteer, tokens, longest(match_names(gazetteer, tokens)))

    def offered(batch):
        found = find_candidates(gazetteer, batch, parts=True)
        return list(zip(*(column.tolist() for column in found[1:]), strict=True))

    for function in (matched, offered):
        assert function(texts) == [item for text in texts for item in function([text])]


@settings(derandomize=True, max_examples=50)
@given(st.text("abя北", min_size=1, max_size=9), st.text("abя北", min_size=1, max_size=9))
def test_the_hash_of_two_words_follows_from_theirs(first, second):
    keys = Keys([first, second, f"{first} {second}"])
    sums, length = keys.sums(keys.start, keys.end), np.array([len(first)])
    together = joined(sums[:1], length, sums[1:2])
    assert hashed(together, length) == keys.hashes()[2] != hashed(together)
    assert hashed(sums[:1]) in keys.prefixes()


@pytest.mark.parametrize("name", ["Nw York", "Neew York", "New Yorkk", "New Yrok", "Nev York"])
def test_any_one_slip_is_found_however_obscure_the_place(tmp_path, name):
    write_index(tmp_path, [NamedPlace(Place("1", "New York", 0, 0, "site", ""))])
    found = find_candidates(Gazetteer(Index(tmp_path)), ["Some other", name, "And more"])
    assert (found.query.tolist(), found.edits.tolist()) == ([1], [1])


def offered(gazetteer, name, **options):
    found = find_candidates(gazetteer, [name], ["en"], **options)
    return list(zip(gazetteer.ids(found.row), (VARIANTS[v] for v in found.variant), strict=True))


@pytest.mark.parametrize(
    ("name", "id", "variant"),
    [
        ("Kiambu County", "Kiambu", "shortened"),
        ("Baikal", "Lake Baikal", "extended"),
        ("Northern Ohio", "Ohio", "qualified"),
        ("Newyork", "New York", "rejoined"),
        ("Hol-\nland", "Holland", "rejoined"),
        ("Kiambbu", "Kiambu", "respelt"),
        ("F.R.", "FR", "code"),
    ],
)
def test_candidates(gazetteer, name, id, variant):
    assert offered(gazetteer, name) == [(id, variant)]


@pytest.mark.parametrize(
    "name",
    [
        "St. Peter's Basilica",
        "Hottentots Holland Mountains",
        "Frenchmen Street",
        "Paris Road",
        "York Station",
    ],
)
def test_a_part_of_a_name_does_not_pass_for_it(gazetteer, name):
    assert offered(gazetteer, name) == []
    assert {variant for _, variant in offered(gazetteer, name, parts=True)} <= {"part"}


def test_the_raw_features_of_a_match(gazetteer):
    found = find_candidates(gazetteer, ["Kaimbu", "Lake Kiambu", "Bank of Ohio"], parts=True)
    assert found.edits.tolist() == [1, 0, 0]
    assert found.share == pytest.approx([5 / 6, 6 / 10, 4 / 10])
    assert found.other_kind.tolist() == [False, True, False]
