"""A `Page` class and a `[[page]]` table that say the same, do the same."""

import types
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from getgo import GetgoError, Page, RunFailed, UsageError, field
from getgo.items.shape import fields_of
from getgo.pages.rules import compile_pages
from getgo.testing import run_on

KINDS = {"str": str, "int": int, "decimal": Decimal, "date": date, "url": str, "bool": bool}
SHAPING = st.fixed_dictionaries(
    {"css": st.sampled_from(["b", "a", "i", "a::attr(href)"]), "type": st.sampled_from(list(KINDS))},
    optional={
        "list": st.just(True),
        "re": st.sampled_from([r"\d+", r"(\d{4}-\d\d-\d\d)"]),
        "map": st.just({"free": "0"}),
        "keep": st.just(True),
    },
)
ABSENCE = st.sampled_from(
    [
        {"required": True},
        {"required": False},
        *({"default": each} for each in ("7", "2026-01-02", "yes", ["1"])),
    ]
)
FIELDS = st.dictionaries(
    st.sampled_from(["id", "name", "cost"]), st.builds(dict.__or__, SHAPING, ABSENCE), min_size=1
)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "each": st.just("li"),
        "follow": st.just("a"),
        "key": st.sampled_from(["name", [], ["id", "cost"]]),
    },
)
TEXTS = st.sampled_from(["", "1", "free", "2026-03-04", "£2.50", "yes"])
PARTS = st.one_of(TEXTS.map("<b>{}</b>".format), TEXTS.map("<a href=/{0}>{0}</a>".format))
PAGES = st.lists(st.lists(PARTS, max_size=3).map("".join).map("<li>{}</li>".format), max_size=3).map("".join)


def as_table(options, fields):
    return compile_pages([{"name": "thing", **options, "fields": fields}])[0]


def as_class(options, fields):
    def annotation(given):
        kind = KINDS[given["type"]]
        return list[kind] if given.get("list") else kind | None if given.get("required") is False else kind

    body = {name: field(**given) for name, given in fields.items()}
    body["__annotations__"] = {name: annotation(given) for name, given in fields.items()}
    return types.new_class("thing", (Page,), options, lambda space: space.update(body)).__plan__


def outcome(make, options, fields, page):
    try:
        plan = make(options, fields)
        result = run_on([plan], page)
    except RunFailed as error:
        return error.report.problems
    except GetgoError as error:
        return type(error), str(error)
    shape = plan.shape
    stored = (shape.table, dict(shape.columns), shape.key, shape.keep)
    return (
        repr([dict(fields_of(each)) for each in result.items]),
        result.urls,
        result.report.fill_rates,
        stored,
    )


@settings(max_examples=300)
@given(OPTIONS, FIELDS, PAGES)
def test_the_same_page_gives_the_same_items_links_table_and_errors(options, fields, page):
    assert outcome(as_class, options, fields, page) == outcome(as_table, options, fields, page)


@pytest.mark.parametrize("make", [as_class, as_table])
def test_id_is_the_key_and_a_default_has_the_fields_type(make):
    fields = {"id": {"css": "b", "type": "int"}, "cost": {"css": "i", "type": "int", "default": "7"}}
    assert [make(options, fields).shape.key for options in ({}, {"key": []})] == [("id",), ()]
    assert dict(fields_of(run_on([make({}, fields)], "<b>1</b>").items[0])) == {"id": 1, "cost": 7}
    with pytest.raises(UsageError, match=r"thing\.cost: its default, 'n/a', is not a int"):
        make({}, fields | {"cost": fields["cost"] | {"default": "n/a"}})
