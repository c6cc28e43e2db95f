"""The published formats, on small files written here and on the real corpora."""

import json
import statistics
from collections import Counter

import pytest
from geopy.distance import great_circle

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Toponym
from topolocate.tasks.corpora import markup
from topolocate.tasks.corpora.draft import Ledger
from topolocate.tasks.corpora.read import iter_corpus, read_corpus
from topolocate.tasks.io.store import read_documents, read_json


@pytest.fixture
def read(tmp_path):
    def read(content, name="corpus.dat"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        ledger = Ledger()
        return list(iter_corpus(tmp_path / name, ledger)), ledger

    return read


def lgl(text, *toponyms):
    tags = "".join(
        f"<toponym><start>{start}</start><end>{end}</end><phrase>{phrase}</phrase>"
        '<gaztag geonameid="7"><fcode>PPLC</fcode><lat>1.5</lat><lon>2</lon></gaztag></toponym>'
        for start, end, phrase in toponyms
    )
    return (
        f'<articles><article docid="d"><text>{text}</text>'
        f"<toponyms>{tags}</toponyms></article></articles>"
    )


def test_lgl(read):
    [document], _ = read(lgl("In Oslo &amp; Rome", (10, 14, "Rome"), (3, 7, "Oslo")))
    assert (document.id, document.text) == ("d", "In Oslo & Rome")
    assert document.toponyms[0] == Toponym(3, 7, "Oslo", 1.5, 2, "capital", "7")
    assert document.toponyms[1].text == "Rome"


def test_a_slipped_span_moves_to_a_free_whole_word(read):
    marks = (2, 7, "Syria"), (0, 5, "Syria"), (3, 7, "Iraq")
    [document], ledger = read(lgl("Syria Syrians Syria", *marks))
    assert [t.start for t in document.toponyms] == [0, 14]
    assert ledger.repaired == {"span realigned to its phrase": 1}
    assert ledger.dropped == {"phrase not near its span": 1}


@pytest.mark.parametrize("span", [(900, 904), (-139, -135), ("", ""), ("x", 4)])
def test_a_few_unusable_published_spans_are_dropped_and_many_refused(tmp_path, span):
    text, source = "Oslo " * 4 + "Rome" + " and" * 60, tmp_path / "a.xml"
    good = [(start, start + 4, "Oslo") for start in range(0, 20, 5)]
    source.write_text(lgl(text, *good, (*span, "Rome")))
    read_corpus(tmp_path, source=source)
    counts = read_json(tmp_path / "counts.json")
    assert (counts["toponyms"], sum(counts["dropped"].values())) == (4, 1)
    source.write_text(lgl(text, good[0], (*span, "Rome")))
    with pytest.raises(InputError, match="1 of 2 spans do not fit.*article 1: 'Rome'"):
        read_corpus(tmp_path, source=source)


def test_wotr_tokens_become_prose(read):
    def place(term, lon):
        return (
            f'<toponym term="{term}"><candidates><cand lat="9" long="9"/>'
            f'<cand lat="30" long="{lon}" selected="yes"/></candidates></toponym>'
        )

    def words(text):
        return "".join(f'<w tok="{token}"/>' for token in text.split())

    [document], ledger = read(
        '<doc id="1-2"><s>'
        + words("Sir : We did n't reach (")
        + place(" Fort Hill ", -90)
        + words(") , the enemy 's &quot; key &quot; to")
        + place("Va.", -939)
        + "</s></doc>"
    )
    assert document.text == "Sir: We didn't reach (Fort Hill), the enemy's \"key\" to Va."
    assert [(t.text, t.lon) for t in document.toponyms] == [("Fort Hill", -90), ("Va.", None)]
    assert ledger.dropped == {"impossible coordinates": 1}


def test_wotr_json_takes_a_polygon_at_its_centroid(read):
    # The extra vertices would pull a mean of the vertices to one side.
    ring = [[0, 0], [1, 0], [2, 0], [3, 0], [4, 0], [4, 2], [0, 2], [0, 0]]
    shapes = [
        {"type": "MultiPolygon", "coordinates": [[ring]]},
        {"type": "Point", "coordinates": [0, 0]},
    ]
    place = {"char_start": 0, "char_end": 4, "entity_string": "Ohio", "entity_type": "place"}
    entities = [
        place | {"geo": "@@".join(map(json.dumps, shapes))},
        place | {"entity_type": "org", "geo": ""},
    ]
    record = {"vol": "7", "docid": 1, "text": "Ohio", "named_entities": entities}
    [document], _ = read(json.dumps([record], indent=2))
    assert (document.id, document.toponyms) == ("7-1", (Toponym(0, 4, "Ohio", 1, 2),))


def test_geovirus_counts_from_one(read):
    [document], ledger = read(
        "<articles><article><source/><text>In Goma</text><locations><location><name>Goma</name>"
        "<start>4</start><end>8</end><lat>-1</lat><lon>29</lon></location></locations></article>"
        "</articles>"
    )
    assert (document.id, document.toponyms) == ("0", (Toponym(3, 7, "Goma", -1, 29),))
    assert not ledger.repaired


def test_geowebnews_with_a_negative_span(tmp_path):
    tags = "".join(
        f"<toponym><extractedName>{name}</extractedName><start>{at}</start><end>{at + len(name)}"
        "</end><latitude>41</latitude><longitude>-73</longitude></toponym>"
        for name, at in [("Virginia", -139), *(("Yale", 5 * n) for n in range(4))]
    )
    text, source = "Yale " * 4 + "Virginia" + "." * 131, tmp_path / "a.xml"
    assert text[-139:-131] == "Virginia"  # it is not to be counted from the end
    source.write_text(f"<articles><article><text>{text}</text>{tags}</article></articles>")
    read_corpus(tmp_path, source=source)
    counts = read_json(tmp_path / "counts.json")
    assert (counts["located"], counts["dropped"]) == (4, {"span outside its text": 1})


def test_geowebnews_keeps_the_located_twin(read):
    def tag(kind, point=""):
        return (
            f"<toponym><extractedName>Yale</extractedName><type>{kind}</type>"
            f"<start>0</start><end>4</end>{point}</toponym>"
        )

    point = "<latitude>41</latitude><longitude>-73</longitude>"
    tags = tag("Non_Toponym") + tag("Homonym") + tag("Coercion", point)
    [document], ledger = read(
        f'<articles><article file="3"><text>Yale</text>{tags}</article></articles>'
    )
    assert document.toponyms == (Toponym(0, 4, "Yale", 41, -73),)
    assert ledger.dropped == {"marked as not a toponym": 1, "duplicate span": 1}


def test_eupeg_gives_longitude_first(read):
    [document], _ = read(
        "<entries><entry><text>Kent</text><toponym><start>0</start><end>4</end>"
        "<phrase>Kent</phrase><place><footprint>0.7 51 </footprint><placetype>ADM2</placetype>"
        "</place></toponym></entry></entries>"
    )
    assert document.toponyms == (Toponym(0, 4, "Kent", 51, 0.7, "civil"),)


def test_spatialml(read):
    [document], ledger = read(
        '<?xml version="1.0"?>\n<!DOCTYPE SpatialML SYSTEM "SpatialML.dtd">\n<SpatialML>'
        '<PLACE latLong="36.000°N 138.000°E">Japan</PLACE> &amp; <SIGNAL>near</SIGNAL> '
        '<PLACE latLong="11.000, -12.130">Guinea</PLACE>, '
        '<PLACE latLong="5.5Â°S 3.0Â°W">A</PLACE>, '
        '<PLACE latLong="somewhere">Oz</PLACE>, the <PLACE form="NOM">city</PLACE></SpatialML>',
        "cnn_1.sgm.dtdvalidated",
    )
    assert (document.id, document.text) == ("cnn_1", "Japan & near Guinea, A, Oz, the city")
    assert [(t.text, t.lat, t.lon) for t in document.toponyms] == [
        ("Japan", 36, 138),
        ("Guinea", 11, -12.13),
        ("A", -5.5, -3),
        ("Oz", None, None),
    ]
    assert ledger.dropped == {"unreadable coordinates": 1, "marked as not a toponym": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<articles>\n<article><text>a</article>", r"line 2, column \d+: broken XML \(mismatched"),
        (lgl("Oslo")[:-5], "broken XML"),
        ("<other><a></other>", "broken XML"),
        ("<other/>", "starts with <other> is in no known format"),
        ("<articles></articles>", "the corpus is empty"),
        ("<articles><article/></articles>", "no <text>"),
        ("<articles>" + "<a>" * 200, "nested more than 100"),
        ('<?xml version="1.0" encoding="nope"?><articles/>', "Save the XML as UTF-8"),
        ('<!DOCTYPE a [<!ENTITY e "Oslo">]>' + lgl("&e;"), "declares XML entities"),
    ],
)
def test_bad_xml(read, content, message):
    with pytest.raises(InputError, match=f"corpus.xml.*{message}"):
        read(content, "corpus.xml")


def test_xml_reads_no_other_file(read, tmp_path):
    other = tmp_path / "other.dtd"
    other.write_text('<!ENTITY e "Oslo">')
    with pytest.raises(InputError, match="declares XML entities"):
        read(f'<!DOCTYPE a [<!ENTITY e SYSTEM "{other.as_uri()}">]>' + lgl("&e;"))
    with pytest.raises(InputError, match="undefined entity"):
        read(f'<!DOCTYPE articles SYSTEM "{other.as_uri()}">' + lgl("&e;"))


def test_an_xml_document_is_bounded(read, monkeypatch):
    monkeypatch.setattr(markup, "MAX_RECORD", 2**16)
    article = f"<article><text>{'a' * 2**14}</text></article>"
    assert len(read(f"<articles>{article * 20}</articles>")[0]) == 20
    with pytest.raises(InputError, match="over the limit"):
        read(lgl("a" * 2**17))


@pytest.mark.parametrize(
    ("name", "documents", "toponyms", "located", "realigned"),
    [
        ("lgl.xml", 588, 5088, 4462, 0),
        ("trnews.xml", 118, 1319, 1275, 117),
        ("geovirus.xml", 229, 2170, 2170, 0),
        ("dialects/geowebnews-first5.xml", 5, 137, 127, 0),
        ("dialects/eupeg-format.xml", 3, 7, 7, 2),
    ],
)
def test_real_corpora(data, tmp_path, name, documents, toponyms, located, realigned):
    read_corpus(tmp_path, source=data / "corpora" / name)
    counts = read_json(tmp_path / "counts.json")
    assert [counts[key] for key in ("documents", "toponyms", "located")] == [
        documents,
        toponyms,
        located,
    ]
    assert sum(counts["repaired"].values()) == realigned
    published = (data / "corpora" / name).read_text(encoding="utf-8")
    for document in read_documents(tmp_path):
        for toponym in document.toponyms:
            assert document.text[toponym.start : toponym.end] == toponym.text
        for text in {toponym.text for toponym in document.toponyms[:2]}:
            assert f">{text.replace('&', '&amp;')}<" in published


def test_real_wotr_in_both_forms(data):
    ledger = Ledger()
    documents = {d.id: d for d in iter_corpus(data / "corpora" / "wotr.tar.xz", ledger)}
    toponyms = [(d, t) for d in documents.values() for t in d.toponyms]
    assert Counter(d.split for d in documents.values()) == {"train": 1322, "test": 322}
    assert Counter(d.split for d, t in toponyms if t.located) == {"train": 8442, "test": 1917}
    assert ledger.dropped == {"blank toponym": 3, "impossible coordinates": 17}
    assert len(toponyms) + 3 == 9581 + 2213
    assert all(d.text[t.start : t.end] == t.text == t.text.strip() for d, t in toponyms)

    gaps = []
    for document in iter_corpus(data / "corpora" / "dialects" / "wotr-topo-test.json"):
        twins = documents[document.id].toponyms
        if len(twins) == len(document.toponyms):
            pairs = zip(twins, document.toponyms, strict=True)
            gaps += [
                great_circle((a.lat, a.lon), (b.lat, b.lon)).km
                for a, b in pairs
                if a.located and b.located
            ]
    assert len(gaps) > 1850
    assert statistics.quantiles(gaps, n=100)[97] < 5
