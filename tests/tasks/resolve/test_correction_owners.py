"""A correction holds for the document that it was made on, and for no other."""

import json

import pytest

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Document, Toponym
from topolocate.tasks.resolve.correction_files import save
from topolocate.tasks.resolve.correction_owners import text_hash
from topolocate.tasks.resolve.corrections import Corrections

TEXAS, KENTUCKY = "4717560", "4303602"
HAIL, ART = "Paris had hail.", "Paris has the Louvre."


@pytest.fixture
def file(tmp_path):
    return tmp_path / "corrections.csv"


def pinned(file, text, id="0", numbered=True):
    """Each call is a run of its own."""
    document = Document(id, text, (Toponym(0, 5, text[:5]),), numbered=numbered)
    [toponym] = Corrections(file, Gazetteer.open()).apply(document, raw=True).toponyms
    return toponym.pinned and toponym.pinned.id


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("start", ["", "0"])
def test_a_row_with_a_number_stays_with_the_first_text_that_it_fits(file, caplog, numbered, start):
    file.write_text(content := f"text,place_id,doc_id,start\nParis,{TEXAS},0,{start}\n")
    assert pinned(file, "Dover had hail.", numbered=numbered) is None
    assert pinned(file, HAIL, numbered=numbered) == TEXAS and "WARNING" not in caplog.text
    assert pinned(file, ART, numbered=numbered) is None and text_hash(ART) in caplog.messages[-1]
    assert pinned(file, HAIL.replace(" ", "\r\n"), numbered=numbered) == TEXAS
    assert file.read_text() == content


def test_a_row_follows_its_text_to_another_position_but_not_to_another_id(file):
    file.write_text(f"text,place_id,doc_id,doc_hash\nParis,{TEXAS},0,{text_hash(HAIL)}\n")
    assert (pinned(file, ART), pinned(file, HAIL, "7")) == (None, TEXAS)
    assert pinned(file, HAIL, "7", numbered=False) is None


def test_two_files_each_keep_the_row_for_their_first_document(file):
    rows = f"Paris,{TEXAS},0,{text_hash(HAIL)}\nParis,{KENTUCKY},0,{text_hash(ART)}\n"
    file.write_text(f"text,place_id,doc_id,doc_hash\n{rows}")
    assert (pinned(file, HAIL), pinned(file, ART)) == (TEXAS, KENTUCKY)


def test_a_typed_row_with_a_real_id_outlasts_an_edit_of_its_text(file):
    file.write_text(f"text,place_id,doc_id\nParis,{TEXAS},letter-12\n")
    texts = HAIL, HAIL + " P.S.", ART, HAIL
    assert [pinned(file, t, "letter-12", False) for t in texts] == [TEXAS, TEXAS, None, TEXAS]


@pytest.mark.parametrize("id", ["#1", "7#2", "Inbox#1", "story.txt"])
def test_no_id_reaches_another_text(file, id):
    file.write_text(f"text,place_id,doc_id\nParis,{TEXAS},{id}\n")
    assert (pinned(file, HAIL, id, False), pinned(file, ART, id, False)) == (TEXAS, None)


def test_a_row_follows_its_text_within_the_process_that_tied_it(file):
    file.write_text(f"text,place_id,doc_id\nParis,{TEXAS},0\n")
    corrections = Corrections(file, Gazetteer.open())
    for id in "03":
        document = Document(id, HAIL, (Toponym(0, 5, "Paris"),), numbered=True)
        assert corrections.apply(document, raw=True).toponyms[0].pinned.id == TEXAS


def test_additions_change_and_withdraw_rows_in_the_order_of_their_names(file):
    file.write_text(f"text,place_id,doc_id\nParis,{TEXAS},0\n")
    header = "text,place_id,doc_id,doc_hash\n"
    for time, id, expected in ("090000", KENTUCKY, KENTUCKY), ("100000", "auto", None):
        addition = file.with_name(f"corrections-20270101-{time}.csv")
        addition.write_text(f"{header}Paris,{id},0,{text_hash(HAIL)}\n")
        assert pinned(file, HAIL) == expected


def test_saving_keeps_other_rows_and_the_users_own_columns(file):
    file.write_text(f"Name;Place ID;checked by\nParis;{TEXAS};Ann\n'=Oz;none;Bo\n")
    file.with_name("corrections-20270101-090000.csv").write_text("text,place_id\nParis,auto\n")
    save(file, [{"text": "Paris", "place_id": KENTUCKY}], Gazetteer.open())
    assert pinned(file, HAIL) == KENTUCKY
    assert file.read_text().splitlines()[1] == "'=Oz,none,,,,,,,,Bo"


def test_the_command_keeps_a_row_from_a_later_file(command, tmp_path, file):
    file.write_text(f"text,place_id,doc_id\nParis,{TEXAS},0\n")
    for text, corrected in (HAIL, True), (ART, False), (HAIL, True):
        line = json.dumps({"text": text, "toponyms": ["Paris"]})
        row = json.loads(command("resolve", "-", "-w", tmp_path, input=line).stdout)
        assert (row["method"] == "correction") == corrected


def test_a_page_holds_only_the_corrections_of_its_own_texts(command, tmp_path, file):
    file.write_text(
        "text,lat,lon,doc_id,doc_hash,note\nParis,33.6611,-95.5,,,kept\n"
        "Safehouse,12.3456,1,,,secret\nParis,23.4567,1,witness-7,,secret\n"
        f"Paris,34.5678,1,0,{text_hash(ART)},secret\n"
    )
    line = json.dumps({"text": HAIL, "toponyms": ["Paris"]})
    page = command("resolve", "-", "-w", tmp_path, "--format", "html", input=line).stdout
    assert '"kept"' in page and '"beside":"corrections"' in page
    for secret in ("Safehouse", "secret", "witness-7", "12.3456", "23.4567", "34.5678"):
        assert secret not in page


def spans(text, found, *rows, raw=True):
    marked = tuple(Toponym(text.index(n), text.index(n) + len(n), n) for n in found)
    corrections = Corrections([{"place_id": TEXAS} | row for row in rows], Gazetteer.open())
    return [t.text for t in corrections.apply(Document("a", text, marked), raw).toponyms]


def test_a_span_can_be_shortened_and_lengthened():
    text, long, short = "At Fort Ruby Nev. Ter. today", "Fort Ruby Nev. Ter.", "Fort Ruby"
    here = {"doc_id": "a", "start": 3}
    assert spans(text, [long], {"text": long, "place_id": "none"}, {"text": short}) == [short]
    assert spans(text, [long], {"text": short} | here) == [short]
    assert spans(text, [short, "Nev."], {"text": long} | here) == [long]
    assert spans(text, [long], {"text": short} | here, raw=False) == [long]
    assert spans(text, [long], {"text": short, "find": "yes"} | here, raw=False) == [short]
    assert spans("In Berliner Luft", [], {"text": "Berlin"} | here) == ["Berlin"]
