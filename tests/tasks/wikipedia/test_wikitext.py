import pytest
from hypothesis import given
from hypothesis import strategies as st

from topolocate.tasks.wikipedia import wikitext
from topolocate.tasks.wikipedia.page_coordinates import own_point
from topolocate.tasks.wikipedia.prose import clean_paragraph, is_name

WANTED = {"Paris", "Paris, Texas", "Asia", "São Paulo", "Trinidad & Tobago"}


def point(text):
    return own_point(wikitext.strip_hidden(text))


def prose(text):
    """Each usable paragraph, with its links as (anchor, target)."""
    media = wikitext.media_pattern(["Datei"])
    sources = wikitext.linked_paragraphs(wikitext.strip_hidden(text), media)
    results = [r for source in sources if not isinstance(r := clean_paragraph(source, WANTED), str)]
    return [(t, [(t[a:b], target) for a, b, target in links]) for t, links in results]


@pytest.mark.parametrize(
    "text",
    [
        "{{coord|-33.5|-70.75|display=title}}",
        "{{Coord|−33.5|−70.75|display=t}}",
        "{{coord|33.5|S|70.75|W|type:city(5,000)_region:CL|display=inline,title}}",
        "{{coord|33|30|S|70|45|W|display=it}}",
        "{{ coord | 33 | 30 | | S | 70 | 45 | | W | display = title, inline }}",
        "{{coord\n|display=ti\n|33|29|60|S|70|44|60|W|name={{lang|es|Pirque}}}}",
        "{{coord|2=-70.75|1=-33.5|display=title|notes=<ref>{{cite|a}}</ref>}}",
        "{{coord|-33.5|289.25|globe:earth|display=title}}",
        "{{coor title dm|33|30|S|70|45|W}}",
        "{{coor at d|33.5|S|70.75|W|}}",
        "Near {{coord|1|2}}. {{coord|display=title}} {{coord|-33.5|-70.75|display=title}}",
        "{{Infobox town\n| coordinates = {{coord|1|2}}\n}}{{coord|-33.5|-70.75|display=title}}",
        "{{Infobox town\n| coordinates = {{coord|33|30|S|70|45|W}}<ref>a</ref>\n}}",
        "{{Infobox marsh\n| coords = 33°30′S, 70°45′W\n}}",
        "{{Infobox town\n|latd=33 |latm=30 |lats= |latNS=S\n|longd=70 |longm=45 |longEW=W\n}}",
        "{{Geobox|River\n| lat_d = 33.5 | lat_NS = S | long_d = 70.75 | long_EW = W\n}}",
        "{{Infobox town|lat_deg=33|lat_min=30|lat_dir=S|lon_deg=70|lon_min=45|lon_dir=W}}",
        "{{Infobox UK place\n| latitude = -33.5 <!-- decimal -->\n| longitude = -70.75\n}}",
    ],
)
def test_forms_of_coordinates(text):
    assert point(text) == pytest.approx((-33.5, -70.75))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("No coordinates, only [[Paris]].", None),
        ("<!-- {{coord|1|2|display=title}} -->", None),
        ("<nowiki>{{coord|1|2|display=title}}</nowiki>", None),
        ("{{coord missing|France}}", None),
        ("He fell at {{coord|1|2|name=The title}}.", "inline coordinates only"),
        ("{{Infobox person|resting_place_coordinates={{coord|1|2}}}}", "inline coordinates only"),
        ("{{Infobox firm}} {{Infobox building|coords={{coord|1|2}}}}", "inline coordinates only"),
        ("{{coord|43|S|11|W|globe:Moon_type:landmark|display=title}}", "another globe"),
        ("{{coord|43|S|11|W|type:landmark_globe:mars|display=title}}", "another globe"),
        ("{{Infobox Lunar crater|latitude=43|longitude=11}}", "another globe"),
        ("{{Infobox crater|globe=Mars|coordinates={{coord|1|2}}}}", "another globe"),
        ("{{coord|display=title}}", "unreadable coordinates"),
        ("{{coord|91|0|display=title}}", "unreadable coordinates"),
        ("{{coord|nan|inf|display=title}}", "unreadable coordinates"),
        ("{{coord|10|75|N|2|0|E|display=title}}", "unreadable coordinates"),
        ("{{coord|10|E|20|N|display=title}}", "unreadable coordinates"),
        ("{{Infobox state|Latitude=30° N to 35° N|Longitude=84° W}}", "unreadable coordinates"),
    ],
)
def test_coordinates_that_do_not_locate_the_page(text, reason):
    assert point(text) == reason


@given(st.integers(-90 * 3600, 90 * 3600), st.integers(-180 * 3600, 180 * 3600))
def test_degrees_minutes_and_seconds(lat, lon):
    def written(seconds, letters):
        size = abs(seconds)
        return f"{size // 3600}|{size // 60 % 60}|{size % 60}|{letters[seconds < 0]}"

    text = f"{{{{coord|{written(lat, 'NS')}|{written(lon, 'EW')}|display=title}}}}"
    assert point(text) == pytest.approx((lat / 3600, lon / 3600))


@pytest.mark.parametrize(
    "title",
    [
        "são_Paulo",
        " São  Paulo#History",
        ":São Paulo",
        "S%C3%A3o Paulo",
        "S&atilde;o Paulo",
        "Sa\u0303o Paulo",
    ],
)
def test_titles(title):
    assert wikitext.normal_title(title) == "São Paulo"


@pytest.mark.parametrize(
    ("source", "text", "links"),
    [
        ("'''Lamar''' holds ''[[Paris, Texas|Paris]]''.", "Lamar holds Paris.", ["Paris"]),
        ("An [[asia]]n [[river|stream]].", "An asian stream.", ["asian"]),
        ("Paris is not [[Paris]], or Paris.", "Paris is not Paris, or Paris.", ["Paris"]),
        ("In [[Paris]]<ref name=a/> and<ref>[[Asia]]</ref> so.", "In Paris and so.", ["Paris"]),
        ("[[Paris]] ({{IPA|pa}}; {{audio|a}}) is\nold.", "Paris is old.", ["Paris"]),
        ("{{convert|5|km|mi}}&nbsp;to {{nowrap|[[Paris]]}}.", "5 km to Paris.", ["Paris"]),
        ("See{{efn|[[Asia]]}} [[Paris]].", "See Paris.", ["Paris"]),
        ("[[File:a.png|thumb|In [[Asia]]]]To [[Paris]].", "To Paris.", ["Paris"]),
        ("[[Datei:a|b]][[Bild:a.jpg|c]]To [[Paris]].[[Category:X]]", "To Paris.", ["Paris"]),
        ("[http://a.example Maps] of<br>[[Paris| Paris ]].", "Maps of Paris.", ["Paris"]),
        ("🌍 to [[Trinidad &amp; Tobago]].", "🌍 to Trinidad & Tobago.", ["Trinidad & Tobago"]),
        ("To [[Paris|<small>{{lang|it|Parigi}}</small>]].", "To Parigi.", ["Parigi"]),
    ],
)
def test_prose(source, text, links):
    [(cleaned, found)] = prose(source)
    assert (cleaned, [anchor for anchor, _ in found]) == (text, links)


def test_only_running_text_is_prose():
    page = (
        "{{Infobox\n| a = [[Paris]]\n\n| b = in [[Asia]]\n}}\nFirst, [[Paris]].\n== [[Asia]] ==\n"
        "* In [[Asia]]\n{| class=x\n|-\n| a\nin [[Asia]]\n|}\n[[Asia]]\n\n"
        "Broken {{ [[Asia]].\n\n<gallery>\na|Of [[Asia]]\n</gallery>\nLast, [[São_Paulo]]."
    )
    assert prose(page) == [
        ("First, Paris.", [("Paris", "Paris")]),
        ("Last, São Paulo.", [("São Paulo", "São Paulo")]),
    ]


def test_a_long_paragraph_is_refused():
    assert clean_paragraph("To [[Paris]]. " * 1000, WANTED) == "paragraph too long"


def test_names():
    assert all(map(is_name, ["Paris", "eastern Asia", "東京", "'s-Hertogenbosch"]))
    assert not any(map(is_name, ["the capital", "1996", "A" * 200]))


PIECES = ["[[Paris]]", "[[Asia|East]]", "[[", "]]", "{{", "}}", "{{nowrap|", "|", "''", "'''", " ",
          "\n", "\n\n", "<ref>", "</ref>", "<b>", "</b>", "<!--", "-->", "&amp;", "&#1;", "(", ")",
          ",", "{|", "|}", "[[File:", "{{coord|1|2|", "display=title", "word"]  # fmt: skip


@given(st.lists(st.sampled_from(PIECES), max_size=30).map(" ".join))
def test_any_wikitext_gives_clean_text_and_true_spans(source):
    assert point(source) in (None, (1, 2), "inline coordinates only", "unreadable coordinates")
    for text, links in prose("To [[Paris]] " + source):
        assert not any(mark in text for mark in ("[[", "]]", "{", "}", "|", "<b", "<ref", "\x01"))
        assert set(links) <= {("Paris", "Paris"), ("East", "Asia")}


@pytest.mark.parametrize(
    ("text", "point"),
    [
        ("{{Infobox town|latitude=33.5|longitude=70.75|latNS=S|longEW=W}}", (-33.5, -70.75)),
        ("{{Infobox town|lat_deg=33|lat_hem=S|lon_deg=70|lon_hem=W}}", (-33, -70)),
        ("{{Infobox town|latd=33 S|latNS=S|longd=70 W|longEW=W}}", (-33, -70)),
        ("{{Infobox Australian place|latd=33|latm=30|longd=151|longm=15}}", (-33.5, 151.25)),
        ("{{Infobox Australian place|latd=-33.5|longd=151.25}}", (-33.5, 151.25)),
        ("{{Infobox town|latd=33|latm=|lats=36|longd=70|longm=|longs=}}", (33.01, 70)),
        ("{{coord|33||36|S|70|||W|display=title}}", (-33.01, -70)),
        ("{{coord|33.5||70.75|display=title}}", (33.5, 70.75)),
        ("{{Template:Coord|33.5|70.75|display=title}}", (33.5, 70.75)),
    ],
)
def test_no_hemisphere_or_place_value_is_lost(text, point):
    assert own_point(text) == pytest.approx(point)


def test_links_to_other_languages_are_not_prose():
    text = "In [[Paris]] a [[wikt:rue|rue]] ends.\n[[de:Paris]]\n[[zh-min-nan:Paris]]"
    paragraphs = wikitext.linked_paragraphs(text, wikitext.media_pattern())
    assert paragraphs == ["In [[Paris]] a [[wikt:rue|rue]] ends."]
