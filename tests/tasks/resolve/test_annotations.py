"""TEI in and out, and Web Annotations."""

import io
import json
import re
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from topolocate.schemas.records import Document, Prediction
from topolocate.tasks.resolve.outputs import write_results
from topolocate.tasks.resolve.texts import read_texts

NAME = "{http://www.tei-c.org/ns/1.0}placeName"
REF = ' ref="https://sws.geonames.org/1/"'
LETTER = """<?xml version='1.0' encoding='{}'?>\r
<!-- <placeName>Not this</placeName> -->\r
<TEI xmlns="http://www.tei-c.org/ns/1.0" xml:lang='de-CH'>
  <teiHeader><title>To <placeName>Bonn</placeName></title></teiHeader>
  <text><body>
    <dateline><placeName  type='city' >Z&#252;rich</placeName>, 1861</dateline>
    <p>Über <placeName>New
         York </placeName> &amp; <placeName ref="#own">Rome</placeName> to <placeName>Spring<lb
      break="no"/>
      field</placeName><del>, <placeName>Lima</placeName></del>, <placeName><choice>
      <abbr>Va.</abbr> <expan>Virginia</expan></choice></placeName><placeName/>.</p>
  </body></text>
</TEI>
"""


def tei(body):
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><text>{body}</text></TEI>'


def read(folder, content, name="a.xml"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_texts(folder / name, pytest.fail))


def answered(document, pattern="Oslo|New York|Łódź|A&B"):
    spans = [(t.start, t.end) for t in document.toponyms or ()]
    if document.toponyms is None:
        spans = [match.span() for match in re.finditer(pattern, document.text)]
    place = {"lat": 1.0, "lon": -2.5, "confidence": 0.9, "place_id": "1", "place_name": "One"}
    return document, [Prediction(document.id, a, b, document.text[a:b], **place) for a, b in spans]


def written(results, format="tei"):
    target = io.BytesIO()
    write_results(results, format, target)
    return target.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "iso-8859-1"])
def test_placenames_are_given_spans_and_only_gain_refs(tmp_path, encoding):
    content = LETTER.format(encoding).encode(encoding)
    [document] = read(tmp_path, content)
    assert (document.id, document.lang) == ("a.xml", "de")
    assert document.text == "Zürich, 1861\n\nÜber New York & Rome to Springfield, Virginia."
    names = ["Zürich", "New York", "Rome", "Springfield", "Virginia"]
    assert [toponym.text for toponym in document.toponyms] == names
    output = written([answered(document)])
    assert output.replace(REF.encode(), b"") == content
    refs = [name.get("ref", "")[:4] for name in ElementTree.fromstring(output).iter(NAME)]
    assert refs == ["", "http", "http", "#own", "http", "", "http", ""]


def test_a_place_outside_geonames_and_no_place(tmp_path):
    [document] = read(tmp_path, tei("<placeName>A</placeName> <placeName>B</placeName>"))
    answers = [Prediction("a", 0, 1, "A", 1, -2.5, place_id='my:"1'), Prediction("a", 2, 3, "B")]
    expected = '<placeName ref="geo:1.00000,-2.50000">A</placeName> <placeName>B</placeName>'
    assert written([(document, answers)]).decode() == tei(expected)


def test_where_no_place_is_marked_those_found_gain_an_element(tmp_path, caplog):
    body = "<p>É {}, {}; <q>New</q> York, {} <![CDATA[Oslo]]> {}</p>"
    names = ["Łódź", "New\r\n <lb/>York", "A&amp;B", "&#79;sl&#111;"]
    [document] = read(tmp_path, tei(body.format(*names)))
    assert document.toponyms is None
    marked = (f"<placeName{REF}>{name}</placeName>" for name in names)
    assert written([answered(document)]).decode() == tei(body.format(*marked))
    assert "2 names cross or cut the markup" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "iso-8859-1", "windows-1252"])
def test_a_long_line_in_any_encoding(tmp_path, encoding):
    declaration = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>'
    content = declaration + tei("é à Oslo " * 1000)
    [document] = read(tmp_path, content.encode(encoding))
    marked = content.replace("Oslo", f"<placeName{REF}>Oslo</placeName>")
    assert written([answered(document)]) == marked.encode(encoding)


PIECES = ["Oslo", "é", "😀", " ", "\r\n", "&amp;", "&#32;", "<lb/>", "<hi>Oslo</hi>", "<p>x</p>"]
WORDS = ["<w>Oslo</w>", "<w><m>a</m><m>b</m></w>", "<pc>,</pc>", "<w> a <hi>b</hi></w>", "<w/>"]


@given(
    st.lists(st.sampled_from([*PIECES, *WORDS, "<!-- a -->", "<![CDATA[&]]>"])), st.integers(1, 5)
)
def test_any_span_is_marked_exactly_or_not_at_all(tmp_path_factory, pieces, length):
    content = tei("".join(pieces))
    [document] = read(tmp_path_factory.getbasetemp(), content)
    _, answers = answered(document, rf"\S(.{{0,{length}}}\S)?")
    output = written([(document, answers)])
    assert re.sub("</?placeName[^>]*>", "", output.decode()) == content
    [again] = read(tmp_path_factory.getbasetemp(), output)
    assert again.text == document.text
    for closed in ("w", "m", "pc"):
        assert ElementTree.fromstring(output).find(f".//{{*}}{closed}/{NAME}") is None
    assert {(t.start, t.end) for t in again.toponyms or ()} <= {(a.start, a.end) for a in answers}


@pytest.mark.parametrize(
    "body",
    [
        "<s>[<w lemma='a>b'>Oslo</w>]<pc>.</pc></s>",
        "<p>[<w>New</w> <w>York</w>] <w>is</w></p>",
        "<p>[<w><m>Os</m><m>lo</m></w>][<w>Oslo</w>]</p>",
        "<p>[<hi>N</hi>ew York] and <hi>[Oslo]</hi></p>",
        "<p><w>Oslos</w> <w><m>Oslo</m><m>s</m></w></p>",
        "<p><idno>Oslo</idno> <mi xmlns='http://www.w3.org/1998/Math/MathML'>Oslo</mi></p>",
    ],
)
def test_a_placename_goes_only_where_tei_allows_one(tmp_path, body):
    [document] = read(tmp_path, tei(re.sub(r"[][]", "", body)))
    assert (result := answered(document))[1]
    expected = body.replace("[", f"<placeName{REF}>").replace("]", "</placeName>")
    assert written([result]).decode() == tei(expected)


def test_files_that_share_ids_are_joined_with_their_pointers_whole(tmp_path):
    body = """<p xml:id="p1" next='#p2 #p1-2' n="#p1">{} "#p1"<!-- <a xml:id="p1"> --></p>"""
    member = "<TEI><text>{}</text></TEI>"
    members = member.format(body) + member.format('<p xml:id = "p2">{}</p><p xml:id="p1-2">{}</p>')
    content = f'<teiCorpus xmlns="http://www.tei-c.org/ns/1.0">{members}</teiCorpus>'
    documents = [d for n in "abc" for d in read(tmp_path, content.replace("{}", n), f"{n}.xml")]
    output = written(map(answered, documents))
    root, ids = etree.XMLDTDID(output)  # libxml2 refuses an id that comes twice
    assert len(ids) == 9 and (ids["p1"].text[0], ids["p2"].text) == ("a", "a")
    for first in root.iterfind(".//{*}p[@next]"):
        assert [ids[to[1:]].text for to in first.get("next").split()] == [first.text[0]] * 2
    assert output.count(b""" n="#p1">""") == output.count(b'"#p1"<!-- <a xml:id="p1">') == 3


def test_an_estimate_is_never_written_as_the_place(tmp_path):
    [marked] = read(tmp_path, tei("<placeName>Zorblax</placeName>"))
    estimate = Prediction("a", 0, 7, "Zorblax", -4, 39.6, 0.7, "1", "Mombasa", method="context")
    assert written([(marked, [estimate])]).decode() == tei("<placeName>Zorblax</placeName>")
    plain = [(Document("a", "Zorblax"), [estimate])]
    assert b"<placeName>Zorblax</placeName>" in written(plain)
    [annotation] = json.loads(written(plain, "jsonld"))["first"]["items"]
    assert annotation["body"] == [{"type": "TextualBody", "purpose": "tagging", "value": "place"}]


def test_a_corpus_has_a_document_for_each_member(tmp_path):
    member = "<t:TEI {}><t:text><t:placeName>Oslo</t:placeName></t:text></t:TEI>\n"
    members = member.format('xml:id="first"') + member.format("")
    content = f'<t:teiCorpus xmlns:t="http://www.tei-c.org/ns/1.0">{members}</t:teiCorpus>\n'
    documents = read(tmp_path, content)
    assert [d.id for d in documents] == ["a.xml#first", "a.xml#2"]
    output = written(map(answered, documents)).decode()
    assert output.count(REF) == 2 and output.replace(REF, "") == content
    others = read(tmp_path, LETTER.format("iso-8859-1").encode("iso-8859-1"), "b.xml")
    joined = written(map(answered, [*documents, *others, Document("c", "Oslo")]))
    assert sum(bool(name.get("ref")) for name in ElementTree.fromstring(joined).iter(NAME)) == 8


@given(
    st.text(st.characters(codec="utf-8", min_codepoint=32, max_codepoint=0xFFFD) | st.just("\r"))
)
def test_plain_text_stays_text_in_tei(text):
    text = f"</p>{text} Oslo"
    root = ElementTree.fromstring(written([answered(Document("<a>", text))]))
    assert "".join(root.find("{*}text").itertext()) == text
    assert root.find(f".//{NAME}").text == "Oslo"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE TEI [<!ENTITY e "Oslo">]>' + tei("&e;"), "declares XML entities"),
        ('<!DOCTYPE TEI SYSTEM "tei.dtd">' + tei("&e;"), "undefined entity"),
        (tei("<p>" + escape("<Oslo>")), "line 1, column .*: broken XML"),
    ],
)
def test_bad_tei(tmp_path, content, message):
    (tmp_path / "a.xml").write_text(content)
    errors = []
    assert not list(read_texts(tmp_path / "a.xml", errors.append))
    assert re.search(message, str(errors[0]))


def test_web_annotations():
    text = "😀 From Oslo to Oz"
    document, answers = answered(Document("my letter.txt", text))
    results = [(document, [*answers, Prediction(document.id, 15, 17, "Oz")])]
    assert written(results, "jsonld") == written(results, "jsonld")
    collection = json.loads(written(results, "jsonld"))
    assert collection["@context"] == "http://www.w3.org/ns/anno.jsonld"
    assert (collection["type"], collection["total"]) == ("AnnotationCollection", 2)
    oslo, oz = collection["first"]["items"]
    assert len({collection["id"], collection["first"]["id"], oslo["id"], oz["id"]}) == 4
    assert oslo["target"]["source"] == "urn:topolocate:document:my%20letter.txt"
    assert oslo["target"]["selector"] == [
        {"type": "TextQuoteSelector", "exact": "Oslo", "prefix": "😀 From ", "suffix": " to Oz"},
        {"type": "TextPositionSelector", "start": 7, "end": 11},
    ]
    assert [body.get("source") or body["value"] for body in oslo["body"]] == [
        *("https://sws.geonames.org/1/", "geo:1.00000,-2.50000"),
        *("place", "One", "0.900"),
    ]
    assert [body["value"] for body in oz["body"]] == ["place"]
    assert json.loads(written([], "jsonld")).keys() == {"@context", "id", "type", "total"}


def test_a_note_and_another_reading_do_not_run_into_a_name(tmp_path):
    body = "<placeName>Oslo<note>No</note></placeName> <app><lem>Rome</lem><rdg>Lima</rdg></app>"
    [document] = read(tmp_path, tei(body))
    assert document.text == "Oslo Rome Lima" and document.toponyms[0].text == "Oslo"
