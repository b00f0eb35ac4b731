from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from enum import Enum
from typing import Literal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from getgo import UsageError
from getgo.pages.values.convert import converter


def read(kind, value, **options):
    return converter(kind, options)(value)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("£1,234.50", "1234.50"),
        ("1.234,50 €", "1234.50"),
        ("1\u202f234,5 zł", "1234.5"),
        ("CHF 1’234.50", "1234.50"),
        ("₹1,23,456", "123456"),
        ("$1,234", "1234"),
        ("1.234.567", "1234567"),
        ("35€99", "35.99"),
        ("12,- €", "12"),
        ("Rs.500", "500"),
        ("$.75", "0.75"),
        ("0.125", "0.125"),
        ("1234.567", "1234.567"),
        ("1.2k", "1200"),
        ("3,4 Mio. €", "3400000"),
        ("$2.5m", "2500000"),
        ("$1.5T", "1500000000000"),
        ("₹1.5 Cr", "15000000"),
        ("$5 CR", "5"),
        ("$5 T-shirt", "5"),
        ("2 Milliarden", "2000000000"),
        ("3만", "30000"),
        ("1.5万", "15000"),
        ("1.2 kg", "1.2"),
        ("45 m²", "45"),
        ("-£5.10", "-5.10"),
        ("$-5", "-5"),
        ("−3.5 °C", "-3.5"),
        ("Save: -20%", "-20"),
        ("($5.00)", "-5.00"),
        ("$(5.00)", "-5.00"),
        ("(1 234,50 zł)", "-1234.50"),
        ("-Rp 1.234,50", "-1234.50"),
        ("CHF-1'234.50", "-1234.50"),
        ("\u061c-\u200f١٬٢٣٤٫٥٠ ج.م.\u200f", "-1234.50"),
        ("-%20", "-20"),
        ("3千万", "30000000"),
        ("5千克", "5"),
        ("1,2 миллиона", "1200000"),
        ("3,4 mil millones", "3400000000"),
        ("5 Bewertungen", "5"),
        ("5 min read", "5"),
        ("$1.88 a week", "1.88"),
        ("$5k-plus", "5000"),
        ("SKU-12", "12"),
        ("Price - 7", "7"),
        ("(22)", "22"),
        ("It costs 5.", "5"),
        ("￥１，２３４", "1234"),
        ("١٢٫٥", "12.5"),
        ("1.5e3", "1.5E+3"),
        ("12345678901234567890123456789012.5k", "12345678901234567890123456789012500"),
    ],
)
def test_numbers_are_read_as_sites_write_them(text, number):
    assert str(read(Decimal, text)) == number


@pytest.mark.parametrize(
    ("text", "number"),
    [("In stock (22 available)", 22), ("1,234", 1234), ("1.234", 1234), ("1.2k", 1200), ("007", 7), (3.0, 3)],
)
def test_an_int_takes_the_reading_that_is_whole(text, number):
    assert read(int, text) == number


@pytest.mark.parametrize(
    ("kind", "text", "remedy"),
    [
        (Decimal, "1.234", 'decimal=","'),
        (float, "1,234 €", 'decimal="."'),
        (Decimal, "R$ 1,234", "decimal="),
        (int, "1.234k", "decimal="),
        (int, "Page 1 of 50", "with re"),
        (Decimal, "£10 £8", "with re"),
        (Decimal, "10-20", "with re"),
        (Decimal, "1½", "with re"),
        (Decimal, "5m", "several things"),
        (Decimal, "3 mil", "several things"),
        (date, "1-3 May 2026", "with re"),
        (datetime, "2026-03-14 10:00-12:00", "two times"),
        (datetime, "14/03/2026 9:00-12:00", "two times"),
        (Decimal, "Shipping ($5.00)", "negative"),
        (Decimal, "(1,234.50)", "negative"),
        (Decimal, "5,00 €-", "negative"),
        (Decimal, "▲5", "negative"),
        (Decimal, "1,2 mi", "several things"),
        (Decimal, "12 rb", "several things"),
        (Decimal, "3,4 M", "several things"),
        (Decimal, "1,2 billion", "several things"),
        (Decimal, "5 миллионами", "several things"),
        (Decimal, "2.5மி", "several things"),
        (Decimal, "5 MEUR", "several things"),
        (Decimal, "elfu 12", "several things"),
        (Decimal, "2700K", "several things"),
        (Decimal, "10³", "with re"),
        (Decimal, "$35€32", "with re"),
        (Decimal, "- $5.00", "negative"),
        (Decimal, "1.2.3", "grouped"),
        (Decimal, "1,2,3", "grouped"),
        (Decimal, "Call us", "map"),
        (int, "4.5", "fraction"),
        (float, "NaN", "no digits"),
        (float, float("nan"), "finite"),
        (float, "1e999", "too large"),
        (int, True, "no digits"),
        (int, "9" * 5000, "characters long"),
        (bool, "In stock", "map"),
        (str, {"a": 1}, "JSON object"),
    ],
)
def test_a_doubtful_value_is_an_error_that_names_the_remedy(kind, text, remedy):
    with pytest.raises(ValueError, match=remedy):
        read(kind, text)


def test_the_decimal_option_settles_the_separator_and_is_held_to():
    assert read(Decimal, "1.234", decimal=".") == Decimal("1.234")
    assert read(Decimal, "1.234", decimal=",") == 1234
    assert read(Decimal, 1.234, decimal=",") == Decimal("1.234")
    with pytest.raises(ValueError, match="grouped"):
        read(Decimal, "12.50", decimal=",")


@given(
    st.decimals(-(10**12), 10**12, places=2),
    st.sampled_from([",.", ".,", " ,", "\xa0,", "'."]),
    st.sampled_from(["{}", "{} €", "Now {} only", "USD {}"]),
)
def test_any_price_comes_back_from_any_usual_spelling(number, marks, frame):
    assert read(Decimal, frame.format(f"{number:,}".translate(str.maketrans(",.", marks)))) == number


@given(
    st.text("0123456789.,' -€$kMe:/+TZ", max_size=14), st.sampled_from([int, float, Decimal, date, datetime])
)
def test_any_text_gives_a_value_or_a_value_error(text, kind):
    try:
        value = read(kind, text)
    except ValueError as error:
        assert str(error)
    else:
        assert type(value) is kind


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14",
        "2026/3/14",
        "20260314",
        "14/03/2026",
        "03/14/2026",
        "14.03.2026",
        "14. 3. 2026",
        "March 14, 2026",
        "14th of March 2026",
        "14-Mar-2026",
        "Posted on Saturday, 14 March 2026 at 5pm",
        "Updated: Mar. 14, 2026",
        "2026年3月14日",
        "14 März 2026",
        "sábado, 14 de marzo de 2026",
        "14 марта 2026 года",
        "14 tháng 3, 2026",
        "14 มีนาคม 2569",
        "۲۳ اسفند ۱۴۰۴",
        "令和8年3月14日",
        "2026-03-14T23:30:00-08:00",
    ],
)
def test_dates_are_read_as_sites_write_them(text):
    assert read(date, text) == date(2026, 3, 14)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("03/04/2026", 'order="dmy" or order="mdy"'),
        ("14/03/26", 'order="dmy" or order="ymd"'),
        ("March 14", "year"),
        ("March 2026", "lacks a day"),
        ("10:30", "year"),
        ("Monday", "year"),
        ("3 days ago", "year"),
        ("14 Smarch 2026", "not understood"),
        ("14 listopada 2026", "different languages"),
        ("14/3/2569", "another calendar"),
        ("1404-12-23", "another calendar"),
        ("14/3/69", "century"),
        ("14 March 1044 BC", "not understood"),
        ("14 March 2026 15:05 AM", "disagree"),
        ("5 comments, March 2026", "with re"),
        ("31/02/2026", "no such day"),
        ("1773446400", "unix"),
        ("14 March 2026 10:00 IST", "tz"),
    ],
)
def test_no_part_of_a_date_is_guessed(text, remedy):
    with pytest.raises(ValueError, match=remedy):
        read(datetime, text)


@given(st.dates(date(1500, 1, 1), date(2399, 1, 1)), st.sampled_from("/.-"))
def test_a_date_in_numbers_is_read_in_the_given_order_and_never_misread_without_one(day, mark):
    for order, parts in {"dmy": (day.day, day.month), "mdy": (day.month, day.day)}.items():
        text = mark.join(map(str, (*parts, day.year)))
        assert read(date, text, order=order) == day
        if day.day > 12 or day.day == day.month:
            assert read(date, text) == day
        else:
            with pytest.raises(ValueError, match="order"):
                read(date, text)


def test_a_date_that_breaks_the_given_order_is_not_swapped():
    with pytest.raises(ValueError, match="no such day"):
        read(date, "14/03/2026", order="mdy")


@pytest.mark.parametrize(
    ("text", "options", "zone"),
    [
        ("2026-07-14 10:00", {}, None),
        ("2026-07-14T10:00:00Z", {}, UTC),
        ("Tue, 14 Jul 2026 10:00:00 GMT", {}, UTC),
        ("14 July 2026 10:00 GMT+3", {}, timezone(timedelta(hours=3))),
        ("July 14, 2026 10:00 AM PDT", {}, timezone(timedelta(hours=-7))),
        ("July 14, 2026 10:00 AM ET", {"tz": "Europe/Paris"}, ZoneInfo("America/New_York")),
        ("14 July 2026 10:00 PST", {"tz": "America/Los_Angeles"}, ZoneInfo("America/Los_Angeles")),
        ("14 July 2026 10:00 PST", {"tz": "Asia/Manila"}, ZoneInfo("Asia/Manila")),
        ("14 July 2026 10:00 GMT", {"tz": "Europe/London"}, UTC),
        ("14.07.2026 10:00 MESZ", {"locale": "de"}, timezone(timedelta(hours=2))),
        ("10:00, 14/07/2026", {"tz": "Europe/Paris"}, ZoneInfo("Europe/Paris")),
        ("14 July 2026 10:00 BST", {"tz": "Europe/London"}, ZoneInfo("Europe/London")),
        (1784023200, {"format": "unix"}, UTC),
        ("1784023200000", {"format": "unix_ms"}, UTC),
        ("26|07|14 10h", {"format": "%y|%m|%d %Hh"}, None),
    ],
)
def test_times_keep_the_zone_that_the_page_or_the_field_gives(text, options, zone):
    moment, expected = read(datetime, text, **options), datetime(2026, 7, 14, 10, tzinfo=zone)
    assert (moment, moment.utcoffset()) == (expected, expected.utcoffset())


def test_truth_values_enums_and_literals_are_converted():
    size = Enum("Size", {"SMALL": "S"})
    assert [read(bool, each) for each in ("Yes", "false", 1)] == [True, False, True]
    assert read(size, "S") is size.SMALL
    assert read(Literal[1, 2], "2") == 2
    with pytest.raises(ValueError, match="choices are S"):
        read(size, "XL")


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (int, {"locale": "german"}),
        (str, {"locale": "de"}),
        (date, {"format": "%d %b"}),
        (date, {"tz": "Mars/Base"}),
        (str, {"order": "dmy"}),
    ],
)
def test_an_option_that_cannot_work_is_refused_before_any_page(kind, options):
    with pytest.raises(UsageError, match=next(iter(options))):
        converter(kind, options)


@pytest.mark.parametrize(
    ("text", "clock"),
    [
        ("14th March, 2026, 10.55 pm", (22, 55)),
        ("Mar. 14, 2026, noon", (12, 0)),
        ("14.03.2026 10:30 Uhr", (10, 30)),
        ("12:30 Uhr am 14.03.2026", (12, 30)),
        ("2026-03-14 10.55", (10, 55)),
        ("14 mars 2026 à 10h30", (10, 30)),
        ("2026年3月14日 下午3:05", (15, 5)),
        ("2026년 3월 14일 오전 12시 5분", (0, 5)),
        ("١٤ مارس ٢٠٢٦ في ٣:٠٥ م", (15, 5)),
    ],
)
def test_times_are_read_as_sites_write_them(text, clock):
    assert read(datetime, text) == datetime(2026, 3, 14, *clock)


@pytest.mark.parametrize("format", ["%Y %Q", "%Y %Y", "%-d %m %Y", "%Y %"])
def test_a_wrong_date_format_is_refused_before_any_page_is_read(format):
    with pytest.raises(UsageError, match="cannot have %"):
        converter(date, {"format": format})
