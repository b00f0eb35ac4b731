"""Numbers and dates in their elements, and in the language of their page, run or field."""

import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st

from getgo import ExtractError, Model, Page, Response, UsageError, css, field
from getgo.testing import run_on

LOCALES = st.sampled_from(
    ["en_US", "de_CH", "fr", "nl", "sv", "hu", "el", "he", "ar_EG", "hi", "bn", "vi", "ko", "zh_TW", "pt_PT"]
)


def read(markup, kind=Decimal, lang="", **options):
    """The value, or None if it is refused."""
    source = {} if "xpath" in options else {"css": "main"}
    model = type("One", (Model,), {"__annotations__": {"value": kind}, "value": field(**source, **options)})
    page = f"<html lang=en><meta charset=utf-8><div lang='{lang}'><main>{markup}</main></div>"
    try:
        return model.read(Response("http://shop.test/", body=page.encode())).value
    except ExtractError:
        return None


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"re": r"[\d.,]+"},
        {"re": r"\d[\d.,]*\d"},
        {"map": {"Free": 0}},
        {"xpath": "normalize-space(//main)"},
    ],
)
@pytest.mark.parametrize(
    ("markup", "number"),
    [
        ("$<span>35</span><span>99</span>", "35.99"),
        ("35<sup>99</sup> TL", "35.99"),
        ("<sup>$</sup>1,299<sup>99</sup>", "1299.99"),
        ("1.299<sup>00</sup> zł", "1299.00"),
        ("$12<sup>.99</sup>", "12.99"),
        ("<b>35</b> <b class=price-cents>99</b>", "35.99"),
        ("$1299<sup>*</sup>", "1299"),
        ("$35<sup><a href=#note>12</a></sup>", "35"),
        ("120<sup>[3]</sup>", "120"),
        ("<del>$50</del>$35", "35"),
        ("<del>$50</del>", "50"),
        ("1<span style='display: none'>7</span>23", "123"),
        ("<span class=offscreen>$35.99</span><span aria-hidden=true>$35<b>.</b><b>99</b></span>", "35.99"),
    ],
)
def test_a_number_is_read_from_its_elements(markup, number, options):
    assert str(read(markup, **options)) == number


@pytest.mark.parametrize(
    "markup",
    [
        "10<sup>3</sup>",
        "35<sup>99</sup>",
        "<b>12</b> <b>345</b>",
        "<b>$35</b><i>12 reviews</i>",
        "<del>$50</del> -30%",
        "<span class=old>$50</span><span>35</span>",
        "<span hidden>999</span>N/A",
    ],
)
def test_digits_whose_relation_is_unclear_are_refused(markup):
    assert read(markup) is None


def test_re_picks_from_split_cents_and_reaches_an_old_price():
    markup = "Was <del>$50</del> now $35<sup>99</sup>"
    assert read(markup, re=r"\$(\d+)") == Decimal("35.99")
    assert read(markup, re=r"Was \$(\d+)") == 50
    assert read(markup, list[Decimal], re=r"\d+") == [50, Decimal("35.99")]
    assert read(markup, int) is None


@settings(max_examples=60, derandomize=True)
@given(
    st.integers(1, 999),
    st.integers(100, 999) | st.integers(1, 9),
    st.sampled_from(["<b>{}</b><b>{}</b>", "${}<sup>{}</sup>", "<p>{}<p>{}", "{}<br>{}", "<s>{}</s> {} €"]),
    st.sampled_from([{}, {"re": r"[\d ]*\d"}, {"own": True}, {"xpath": "string(//main)"}, {"locale": "fr"}]),
    st.sampled_from([int, float, Decimal]),
)
def test_digits_in_separate_elements_never_merge(first, second, markup, options, kind):
    assert read(markup.format(first, second), kind, **options) in (None, first, second)


@pytest.mark.parametrize(
    ("text", "kind", "lang", "by_lang", "by_locale"),
    [
        ("1,2 mi", int, "pt-BR", 1_200_000, 1_200_000),
        ("3,4 M", int, "id", 3_400_000_000, 3_400_000_000),
        ("3,4 M", int, "fr", 3_400_000, 3_400_000),
        ("12 B", int, "tr", 12_000, 12_000),
        ("elfu 12", int, "sw", 12_000, 12_000),
        ("12L", int, "en-IN", None, 1_200_000),
        ("5 m", int, "en-GB", 5, 5),
        ("5 mi", int, "en-US", None, 5),
        ("1.234", Decimal, "de", None, 1234),
        ("1.234", Decimal, "en", None, Decimal("1.234")),
        ("51.77", Decimal, "de", Decimal("51.77"), Decimal("51.77")),
        ("03/04/2026", date, "en-GB", None, date(2026, 4, 3)),
        ("03/04/26", date, "en-US", None, date(2026, 3, 4)),
        ("14 listopada 2026", date, "hr", date(2026, 10, 14), date(2026, 10, 14)),
        ("14. Mai 2026", date, "en", date(2026, 5, 14), date(2026, 5, 14)),
        ("14/3/2569", date, "th", date(2026, 3, 14), date(2026, 3, 14)),
        ("1403/12/30", date, "fa", date(2025, 3, 20), date(2025, 3, 20)),
        (
            "14 मार्च 2026, रात 9:05",
            datetime,
            "hi",
            datetime(2026, 3, 14, 21, 5),
            datetime(2026, 3, 14, 21, 5),
        ),
    ],
)
def test_lang_says_whose_words_to_read_and_locale_settles_the_rest(text, kind, lang, by_lang, by_locale):
    assert read(text, kind, lang) == by_lang
    assert read(text, kind, "ja", locale=lang) == by_locale


@settings(max_examples=60, derandomize=True, deadline=None)
@given(LOCALES, st.decimals(-(10**7), 10**7, places=2), st.sampled_from(["standard", "accounting"]))
def test_a_price_comes_back_from_any_locale(locale, number, style):
    text = format_currency(number, "EUR", locale=locale, format_type=style)
    assert read(text, locale=locale) == number
    assert read(text, lang="en") in (None, number)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(LOCALES, st.dates(date(1970, 1, 1), date(2040, 1, 1)), st.sampled_from(["short", "medium", "full"]))
def test_a_date_comes_back_from_any_locale(locale, day, style):
    text = format_date(day, style, locale)
    assert read(text, date, locale=locale) == day
    assert read(text, date, "en") in (None, day)


def test_the_locale_of_a_run_yields_to_that_of_a_field_and_settles_nothing_for_machines():
    class Offer(Page):
        ours: Decimal = css("b")
        theirs: Decimal = css("b", locale="en")
        stated: Decimal | None = css("meta", attr="content")

    (offer,) = run_on(Offer, "<b>1.234</b>", locale="de-DE").items
    assert (offer.ours, offer.theirs) == (1234, Decimal("1.234"))
    with pytest.raises(ExtractError, match="thousands or decimals"):
        run_on(Offer, "<meta content=1.234><b>1</b>", locale="de-DE")


def test_a_rules_file_takes_a_locale_and_refuses_an_unknown_one(rules):
    text = '[[page]]\nname = "offer"\n[page.fields]\nprice = { css = "b", type = "decimal", locale = "%s" }'
    assert run_on(rules(text % "de-DE"), "<b>1.234</b>").items[0]["price"] == 1234
    with pytest.raises(UsageError, match="'de-XX' is not one that CLDR has"):
        rules(text % "de-XX")


def test_plain_english_values_load_no_locale_data():
    program = """if True:
        import sys, datetime, decimal
        from getgo import Model, Response, css
        class Book(Model):
            price: decimal.Decimal = css("b")
            stock: int = css("i")
            days: list[datetime.date] = css("u")
        page = "<html lang=en><b>$1,051.77</b><i>In stock (22 available)</i>"
        page += "<u>2026-03-14</u><u>On May 4, 2026</u>"
        print(Book.read(Response("http://shop.test/", body=page.encode())).stock, "babel" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["22", "False"]
