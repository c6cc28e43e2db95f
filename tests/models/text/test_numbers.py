"""Coordinates, distances and bearings, as people write them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topolocate.models.text.coordinates import coordinates_after, coordinates_in, parse_degrees
from topolocate.models.text.offsets import offsets_in, parse_bearing

quick = settings(max_examples=60, derandomize=True, deadline=None)


@pytest.mark.parametrize(
    "text",
    [
        "40.0150 N, 105.2705 W",
        "40.0150N 105.2705W",
        "N40.0150 W105.2705",
        "105.2705° W, 40.0150° N",
        "at 1655 m, 40.0150, -105.2705.",
        "lat: 40,015; long: −105,2705",
        "lon=-105.2705 lat=40.015",
        "40°00′54″N 105°16′14″W",
        "40°0'54''N, 105°16'14''O",
        "40° 00.9' N, 105° 16.23' W",
        "40 00 54 N 105 16 14 W",
        "40:00:54N 105:16:14W",
        "40-00.9N 105-16.2W",
        "40.015 north, 105.2705 west",
        "UTM 13T 476915 4429457",
        "Zone 13N 476915mE 4429457mN",
        "13TDE7691529457",
        "13T DE 7691 2945",
    ],
)
def test_one_point_in_many_notations(text):
    (found,) = coordinates_in(text)
    assert (found.lat, found.lon) == pytest.approx((40.015, -105.2705), abs=0.001)


@pytest.mark.parametrize(
    "text",
    [
        "95.0150 N, 105.2705 W",
        "40.0150 N, 190.2705 W",
        "40°61′54″N 105°16′14″W",
        "140 00 54 N 105 16 14 W",
        "40.0150 N, 105.2705 S",
        "61T 476915 4429457",
        "13C 476915 4429457",
        "prices of 12.50, 13.75",
        "12,500, 13,750",
        "from 10° to 20°",
        "T3 N, 2 E",
    ],
)
def test_impossible_coordinates_and_other_numbers_give_no_point(text):
    assert coordinates_in(text) == []


def test_the_s_of_utm_is_a_band_where_it_fits_and_else_the_south():
    assert coordinates_in("11S 384000 3768000")[0].lat == pytest.approx(34.05, abs=0.02)
    assert coordinates_in("23S 333000 7394000")[0].lat == pytest.approx(-23.55, abs=0.02)


def test_fewer_digits_are_less_precise_and_a_name_vouches_for_them():
    rough, fine = coordinates_in("40°N 105°W and 40.0150 N, 105.2705 W")
    assert rough.precision_km > 100 > 0.02 > fine.precision_km
    assert coordinates_after("Boulder (40.01, -105.27)", 7)[2:4] == (40.01, -105.27)


@quick
@given(st.integers(-90 * 3600, 90 * 3600), st.integers(-180 * 3600, 180 * 3600))
def test_minutes_and_seconds_come_back(lat, lon):
    def written(seconds, sides):
        whole = abs(seconds)
        return f"{whole // 3600}°{whole // 60 % 60}'{whole % 60}\"{sides[seconds < 0]}"

    (found,) = coordinates_in(f"Seen at {written(lat, 'NS')} {written(lon, 'EW')}.")
    assert (found.lat, found.lon) == pytest.approx((lat / 3600, lon / 3600), abs=1e-6)
    assert parse_degrees(written(lon, "EW"), "EW") == pytest.approx(lon / 3600)
    assert parse_degrees(written(lon, "EW"), "NS") is None


@pytest.mark.parametrize(
    ("text", "km", "bearing"),
    [
        ("3 mi NW of", 4.83, 315),
        ("5km ESE of", 5, 112.5),
        ("2.5 mi. N.E.", 4.02, 45),
        ("M 4.6 - 18 km WSW of", 18, 247.5),
        ("150 kilometres (93 miles) north of", 150, 0),
        ("9.4 km north-northwest of", 9.4, 337.5),
        ("100NM southeast of", 185.2, 135),
        ("half a mile to the south of", 0.8, 180),
        ("1 1/2 miles w of", 2.41, 270),
        ("5-7 miles west of", 9.66, 270),
        ("10 km by road S", 8, 180),
        ("29 km (air) N", 29, 0),
        ("1,200 km east of", 1200, 90),
        ("3 km N, 4 km E", 5, 53.13),
        ("a 2,5 km al sureste de", 2.5, 135),
        ("12 km al NO de", 12, 315),
        ("a 20 quilômetros a sudoeste de", 20, 225),
        ("8 km a leste de", 8, 90),
        ("à dix kilomètres au nord-ouest de", 10, 315),
        ("à 5 km à l'est d'", 5, 90),
        ("15 km südöstlich von", 15, 135),
        ("20 km from", 20, None),
    ],
)
def test_distances_and_bearings(text, km, bearing):
    (offset,) = offsets_in(f"{text} Somewhere")
    assert (offset.km, offset.bearing) == pytest.approx((km, bearing), abs=0.01)


@pytest.mark.parametrize("text", ["alt. 1200 m, Sonora", "a 10 km race", "5 km se cayó", "Km 16"])
def test_a_length_or_a_height_is_no_offset(text):
    assert offsets_in(text) == []


def test_a_finer_bearing_has_less_spread():
    assert [parse_bearing(b)[1] for b in ("N", "noreste", "NNE")] == [45, 22.5, 11.25]


@quick
@given(st.lists(st.sampled_from([*"0159.,/-°' NSEWm½İ", "km", " mi ", " of ", "lat "])))
def test_any_text_is_read_within_bounds(pieces):
    text = "".join(pieces)
    assert all(abs(c.lat) <= 90 and abs(c.lon) <= 180 for c in coordinates_in(text, 1))
    assert all(o.km >= 0 and 0 <= o.start < o.end <= len(text) for o in offsets_in(text))
