"""The shipped recogniser. These sentences are model-labelled, and none is in its training."""

import logging
import shutil

import pytest
from atlas import marked
from hypothesis import given
from hypothesis import strategies as st
from strategies import TEXTS

from topolocate.models.gazetteer.build import write_index
from topolocate.models.gazetteer.entries import NamedPlace
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.labels import GRAPH, PIECES
from topolocate.models.recognition.recogniser import SHIPPED, Recogniser
from topolocate.schemas.errors import ModelError
from topolocate.schemas.records import Document, Place


@pytest.fixture(scope="module")
def recogniser():
    return Recogniser(Gazetteer.open())


def found(recogniser, text):
    [document] = recogniser.recognise([Document("d", text)])
    return document.toponyms


def assert_finds(recogniser, markup):
    expected = marked(markup)
    spans = [(t.start, t.end, t.text) for t in found(recogniser, expected.text)]
    assert spans == [(t.start, t.end, t.text) for t in expected.toponyms]


def known_error(markup):
    return pytest.param(markup, marks=pytest.mark.xfail(reason="the shipped weights err here"))


def test_the_shipped_model_is_at_most_20_mb():
    assert 0 < sum(file.stat().st_size for file in SHIPPED.iterdir()) <= 20_000_000


@given(TEXTS)
def test_spans_are_exact_and_never_overlap(recogniser, text):
    end = 0
    for toponym in found(recogniser, text):
        assert end <= toponym.start < toponym.end <= len(text)
        assert toponym.text == text[toponym.start : toponym.end]
        end = toponym.end


def test_marked_and_empty_documents_load_no_model():
    documents = [marked("In [Paris]."), Document("empty", " \n"), Document("none", "Paris", ())]
    result = Recogniser(Gazetteer.open(), "no/such-model").recognise(documents)
    assert [len(document.toponyms) for document in result] == [1, 0, 0]


@pytest.mark.parametrize(
    "markup",
    [
        "[DULUTH], [Minn.] (AP) — Ice closed the harbor.",
        "FLOODS CUT OFF VILLAGES NEAR [KISUMU] AFTER HEAVY RAIN",
        "🇳🇴[Oslo]✈️[Lima] 👍🏽",
        "Storm Leaves Thousands Without Power Across [Nova Scotia]",
        "we got to [salt lake city] at midnight",
        known_error("moving from [mobile], [al] to [portland], [or]"),
        known_error("should we try [portland], or maybe not"),
        "Stay strong #[NewOrleans] #prayfor[manila] #blessed",
        "@paris_fan see https://example.org/London or write to rome@example.org",
        "[Peruvian] officials flew to [Bogotá].",
        "Michael Jordan and Jack London never met.",
        "The meeting moved from March to August.",
        "We drove from [Zzyrgleton] to [Nairobi] in a day.",
        "Fires burned in [Glasgow]. [Dundee] was spared.",
        "Depots\n[Leeds]\n[York]\n[Hull]\n",
        "The ship left [South-\nampton] for [Mon\xadte\xadvi\xaddeo].",
        '<p class="Lima">A week in <i>[D&uuml;sseldorf]</i></p>',
        "The [U.S.] and the [U.K.] agreed.",
        "Rain fell in [New\r\n        York] and in [Cape\n\tTown] today.",
        "Depots\n    [Leeds]\n    [York]\n    [Hull]",
        "[Oslo]\t[Bergen]",
        "A van hit a wall on [Chester Road] in [Stockport].",
        "[江苏省][南京市][鼓楼区]昨晚停电",
        "He left [London] to study at [Oxford].",
        "They told us that nobody had seen us.",
        "Growth was slower in dry years (Garzón et al., 2011).",
        "<tr><td>[Lyon]</td><td>[Nantes]</td></tr>",
        'We left <placeName>[Vienna]</placeName> for <geo-tag near="Berlin">[Graz]</geo-tag>.',
        "据中央气象台消息，受冷空气影响，[哈尔\r\n滨]今天出现了降雪。",
        "分店\n[北京]\n[上海]\n[广州]",
        "昨日、[ﾍﾞﾙｷﾞｰ]と[ハ\u309aリ]と[葛\U000e0100飾区]で雨が降った。",
    ],
)
def test_kinds_of_text(recogniser, markup):
    assert_finds(recogniser, markup)


@pytest.mark.parametrize(
    "markup",
    [
        "Hay doce casos nuevos en [Cochabamba], según María Flores.",
        "A greve parou o porto de [Paranaguá] na terça-feira.",
        "La crue a coupé la route près d'[Angers].",
        "In [Göttingen] fiel gestern der Strom aus.",
        "Una scossa è stata avvertita vicino a [Perugia].",
        "In [Zwolle] is gisteren een brug ingestort.",
        "Wczoraj w [Bytomiu] wybuchł pożar.",
        "В [Новосибирске] закрыли две школы.",
        "ارتفع عدد الإصابات في [الخرطوم] هذا الأسبوع.",
        "😀昨天[成都]下了一场大雨。",
        "😀[武汉]报告了三例新病例，[北京]和[上海]没有。",
        "昨日、[札幌]で大雪が降った。",
        "Puluhan rumah rusak di [Makassar] akibat angin kencang.",
        "[Kuopiossa] suljettiin eilen kaksi koulua.",
        "Två skolor i [Uppsala] stängdes i går.",
        "कल [जयपुर] में तेज़ आंधी आई।",
        "গতকাল [সিলেট] শহরে ভারী বৃষ্টি হয়েছে।",
        "어제 [대구]에서 큰 화재가 발생했다.",
        "เมื่อวานฝนตกหนักที่[เชียงใหม่]ทั้งวัน",
        "Dün [Trabzon]'da iki okul kapatıldı.",
        "Các thành viên đã họp tại [Đà Nẵng] hôm qua.",
        "دیروز در [شیراز] باران شدیدی بارید.",
        "Учора в [Ужгороді] закрили дві школи.",
        "Δύο σχολεία έκλεισαν χθες στη [Λάρισα].",
        "אתמול ירד גשם כבד ב[חיפה].",
        "Shule mbili zimefungwa mjini [Arusha] jana.",
    ],
)
def test_languages(recogniser, markup):
    assert_finds(recogniser, markup)


def test_each_mention_says_its_kind(recogniser):
    text = "The Bank of Scotland lent to a Chilean mine near Antofagasta."
    kinds = {t.text: t.mention for t in found(recogniser, text)}
    assert kinds == {"Scotland": "embedded", "Chilean": "demonym", "Antofagasta": "name"}


def test_offsets_hold_through_a_long_text(recogniser):
    assert_finds(
        recogniser, "".join(f"On day {n} 😀 it rained in [Nairobi].\r\n" for n in range(70))
    )


@given(st.lists(TEXTS, max_size=4))
def test_a_text_is_answered_alike_in_any_batch(recogniser, others):
    texts = [
        *others,
        "Jordan met the mayor of Springfield",
        "York",
        *others,
        "at the Hilton 在南京",
    ]
    together = recogniser.recognise([Document("d", text) for text in texts])
    assert [d.toponyms for d in together] == [found(recogniser, text) for text in texts]


def test_a_language_that_it_was_not_trained_for_gets_one_warning_and_less_confidence(caplog):
    texts = [
        "Tegnap este hatalmas vihar volt Budapest belvárosában.",
        "A vonat holnap reggel indul, és délben érkezik meg.",
        "आज मुंबई में भारी बारिश हुई।",
        "The α and β strains reached Oslo.",
    ]
    with caplog.at_level(logging.WARNING, "topolocate"):
        result = Recogniser(Gazetteer.open()).recognise([Document("d", text) for text in texts])
    assert ["Hungarian" in message for message in caplog.messages] == [True]
    assert result[0].toponyms[0].probability <= 0.5 < result[2].toponyms[0].probability


def test_prose_in_a_language_with_no_name_is_doubted_but_a_list_is_not(caplog, monkeypatch):
    monkeypatch.setattr("topolocate.models.recognition.recogniser.language_of", lambda _: "")
    texts = ["Ruwan sama mai yawa ya lalata gidaje da dama a birnin Maiduguri.", "Oslo, Lima, " * 9]
    with caplog.at_level(logging.WARNING, "topolocate"):
        prose, names = Recogniser(Gazetteer.open()).recognise([Document("d", t) for t in texts])
    assert ["not identified" in message for message in caplog.messages] == [True]
    assert max(t.probability for t in prose.toponyms) <= 0.5 < names.toponyms[0].probability


@pytest.mark.parametrize(
    ("name", "sort"),
    [
        ("Zzyrg Avenue", "street"),
        ("Qwelm County", "county"),
        ("Malawi", "country"),
        ("Lake Qwelm", "water"),
    ],
)
def test_the_words_say_the_sort_of_place(recogniser, name, sort):
    toponyms = found(recogniser, f"A bus left for {name} at noon.")
    assert [toponym.sort for toponym in toponyms] == [sort]


def test_a_users_places_are_found_where_the_model_sees_none(tmp_path):
    names = ["Pump Station 7", "Baxter"]
    write_index(tmp_path, [NamedPlace(Place(f"user:{n}", n, 1, 2, "site", "")) for n in names])
    assert_finds(Recogniser(Gazetteer.open(tmp_path)), "[Pump Station 7] failed, said Anne Baxter.")


def test_a_users_names_may_hold_numbers_and_signs(tmp_path):
    names = ["7 Mile Camp", "42nd Depot", "Plot B/12", "The Narrows (east)", "Pump #3", "12"]
    places = [Place(f"user:{n}", n, 1, 2, "site", "") for n in (*names, "Wet Field")]
    write_index(tmp_path, map(NamedPlace, places))
    own = Recogniser(Gazetteer.open(tmp_path))
    for name in names[:-1]:
        assert_finds(own, f"We counted 12 birds at [{name}], and left.")
    assert_finds(own, "When it is wet, field work stops.")


@pytest.mark.parametrize(
    ("name", "cause"), [("modle", "no such folder"), (PIECES, "no such folder"), ("", GRAPH)]
)
def test_a_wrong_path_is_not_taken_for_a_hub_model(tmp_path, name, cause):
    (tmp_path / PIECES).touch()
    with pytest.raises(ModelError, match=cause):
        found(Recogniser(Gazetteer.open(), tmp_path / name), "Paris")


def test_a_damaged_folder_is_named(tmp_path):
    shutil.copy(SHIPPED / PIECES, tmp_path)
    (tmp_path / GRAPH).write_bytes(b"cut short")
    with pytest.raises(ModelError, match="incomplete or damaged"):
        found(Recogniser(Gazetteer.open(), tmp_path), "Paris")
