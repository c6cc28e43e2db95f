"""The dates of a readers' map."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topolocate.tasks.reports.dates import spans


@pytest.mark.parametrize(
    "format",
    [
        *("%Y-%m-%d", "%Y-%m-%dT09:30:00+02:00", "%Y/%m/%d 9:30", "%Y%m%d", "%d.%m.%Y"),
        *("%m/%d/%Y 9:30 AM", "%d %B %Y", "%b. %dth, %Y", "%a, %d %b %Y 09:30:00 GMT", "%d-%b-%Y"),
    ],
)
@given(st.lists(st.dates(date(1000, 1, 1)), max_size=3))
def test_a_column_is_read_in_any_one_spelling(format, days):
    days = [*days, date(2024, 3, 31)]
    found = spans([day.strftime(format) for day in days], "date")
    assert found == [(day.isoformat(),) * 2 for day in days]


def test_a_year_or_a_month_is_a_range_and_other_words_are_no_date():
    assert spans(["1862", "1862.0", "May 1862", "soon", ""], "date") == [
        *[("1862-01-01", "1862-12-31")] * 2,
        ("1862-05-01", "1862-05-31"),
        None,
        None,
    ]


def test_day_and_month_are_not_guessed(caplog):
    assert spans(["03/04/2024", "2024-05-06"], "Published") == [None, None]
    assert "'Published'" in caplog.text


def test_years_of_two_digits_are_read_and_a_column_of_no_dates_is_named(caplog):
    assert spans(["03/25/24"], "date") == [("2024-03-25",) * 2] and not caplog.text
    assert spans(["25 mars"], "jour") == [None] and "'jour'" in caplog.text
