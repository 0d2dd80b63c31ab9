import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiolect.core.errors import AudiolectError
from audiolect.io import DateAndTime, date_order, parse_dates, parse_numbers

DAY, EVENING = dt.date(2016, 5, 27), dt.time(19, 30)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234", "", "NA", "−2e3"], [1.234, None, None, -2000]),
        (["1,5", "1,234", "1.234,5", "2 000"], [1.5, 1.234, 1234.5, 2000]),
        (["1,234", "1,234.5"], [1234, 1234.5]),
        (["0,342"], [0.342]),
        (["1", "two"], None),
        (["inf", "1e999"], None),
        (["", "NA"], None),
    ],
)
def test_numbers(cells, numbers):
    assert parse_numbers(cells) == numbers


def test_a_comma_that_could_be_either_mark_is_not_guessed():
    with pytest.raises(AudiolectError, match="decimals or thousands"):
        parse_numbers(["1,234", "7"])


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_any_printed_number_reads_back(numbers):
    assert parse_numbers([repr(number) for number in numbers]) == numbers


@pytest.mark.parametrize(
    "date",
    [
        "2016-05-27",
        "2016/5/27",
        "27.05.2016",
        "5/27/16",
        "27 May 2016",
        "Friday, May 27th, 2016",
        "27-May-16",
    ],
)
@pytest.mark.parametrize("time", ["", " 19:30", " 7:30 PM", ", 19.30", " 19h30", " 19:30:00.0+02:00"])
def test_usual_spellings_of_a_date(date, time):
    assert parse_dates([date + time, ""], column="c") == [DateAndTime(DAY, EVENING if time else None), None]


def test_compact_dates_and_times_alone():
    assert parse_dates(["2016-05-27T19:30Z", "20160527T1930", "7:30pm", "12 am"], column="c") == [
        DateAndTime(DAY, EVENING),
        DateAndTime(DAY, EVENING),
        DateAndTime(None, EVENING),
        DateAndTime(None, dt.time(0)),
    ]


@pytest.mark.parametrize("cell", ["", "7", "7.30", "2016", "may", "March 3", "channel_2", "Mon", "99:99"])
def test_other_columns_are_not_dates(cell):
    assert parse_dates([cell], column="c") is None


def test_the_whole_column_decides_the_order_which_can_be_reused():
    cells = ["01/02/2024", "13/02/2024"]
    assert parse_dates(cells, column="c")[0].date == dt.date(2024, 2, 1)
    assert date_order(cells, column="c") is True
    assert date_order(["2024-02-01", "3/3/2024"], column="c") is None
    assert parse_dates(cells[:1], column="c", day_first=False)[0].date == dt.date(2024, 1, 2)


@pytest.mark.parametrize(
    ("cells", "day_first", "cause"),
    [
        (["01/02/2024"], None, "--dates day-first or --dates month-first"),
        (["13/02/2024", "02/13/2024"], None, "one order"),
        (["13/02/2024"], False, "month first"),
        (["2024-02-01"] * 9 + ["2024-02-31"], None, "'2024-02-31' is neither"),
    ],
)
def test_doubtful_dates_are_not_guessed(cells, day_first, cause):
    with pytest.raises(AudiolectError, match=f"'aired'.*{cause}"):
        parse_dates(cells, column="aired", day_first=day_first)


@given(
    st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2099, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S GMT"]),
)
def test_any_printed_date_reads_back(moment, style):
    expected = DateAndTime(moment.date(), moment.time().replace(microsecond=0))
    assert parse_dates([moment.strftime(style)], column="c", day_first=True) == [expected]
