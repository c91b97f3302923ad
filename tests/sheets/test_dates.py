from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mammorank.errors import Refusal
from mammorank.sheets.dates import DateOrder, read_dates

days = st.dates(date(2000, 1, 1), date(2025, 12, 31))


def read(*spellings, order=None):
    column = {spelling: f"row {n}" for n, spelling in enumerate(spellings, 2)}
    return list(read_dates(column, order).values())


@given(
    days, st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d-%b-%y", "%B %d, %Y", "%d %b %Y"])
)
def test_a_spelling_that_speaks_for_itself(day, spelling):
    assert read(day.strftime(spelling), f"{day}T09:30:00", f"{day} 9:30 PM") == [day] * 3


@given(days, st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m-%d-%y %H:%M"]))
def test_one_late_day_settles_the_whole_column(day, spelling):
    late = date(1999, 1, 25)
    assert read(day.strftime(spelling), late.strftime(spelling)) == [day, late]


def test_a_column_that_cannot_be_settled_names_the_row_and_the_option():
    with pytest.raises(Refusal, match=r"row 3 .* --date-order"):
        read("2023-01-25", "01/02/2023")
    assert read("01/02/2023", order=DateOrder.MONTH_FIRST) == [date(2023, 1, 2)]
    assert read("02/02/2023") == [date(2023, 2, 2)]


def test_a_column_with_both_orders_is_refused():
    with pytest.raises(Refusal, match="row 2 has the day first and row 3 the month first"):
        read("25/01/2023", "01/25/2023")


def test_spreadsheet_serials_and_nonsense():
    assert read("44951", "31/02/2023", "soon", "", "Jan 2023") == [date(2023, 1, 25), *[None] * 4]


@given(st.text(max_size=30))
def test_any_text_is_a_date_or_none(text):
    (day,) = read(text, order=DateOrder.DAY_FIRST)
    assert day is None or isinstance(day, date)
