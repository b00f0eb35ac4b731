import json
from collections import namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from pathlib import Path

import msgspec
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from getgo import ItemError
from getgo.items.encode import to_json

Point = namedtuple("Point", "x y")
Colour = Enum("Colour", {"RED": "red"})


@dataclass
class Product:
    offers: object


class Linked(pydantic.BaseModel):
    url: pydantic.HttpUrl


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (Decimal("19.990000000000000000001"), "19.990000000000000000001"),
        (10**30, "1" + "0" * 30),
        (Point(1, [Point(2, 3)]), '{"x":1,"y":[{"x":2,"y":3}]}'),
        ({"b", "a"}, '["a","b"]'),
        ({1: Colour.RED}, '{"1":"red"}'),
        (date(2026, 3, 4), '"2026-03-04"'),
        (datetime(2026, 3, 4, 5, tzinfo=UTC), '"2026-03-04T05:00:00Z"'),
        (Path("a/b.png"), '"a/b.png"'),
        (b"\xff", '"/w=="'),
        (msgspec.UNSET, "null"),
        (Linked(url="http://h.test/a"), '{"url":"http://h.test/a"}'),
        (etree.XML("<a>é</a>").xpath("text()"), '["é"]'),
    ],
)
def test_values_are_written_exactly(value, text):
    assert to_json(Product(value)).decode() == f'{{"offers":{text}}}'


@pytest.mark.parametrize(
    "bad", [float("nan"), float("inf"), Decimal("NaN"), "\ud800", object(), {1: 1, "1": 2}]
)
def test_what_json_cannot_hold_is_refused_by_its_path(bad):
    with pytest.raises(ItemError, match=r"^Product\.offers\[1\]\.price: cannot store"):
        to_json(Product([{"price": 1}, {"price": bad}]))


def test_a_value_that_contains_itself_is_refused():
    loop = {}
    loop["again"] = loop
    with pytest.raises(ItemError, match="contains itself"):
        to_json(Product(loop))


leaves = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)


@given(st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=10))
def test_json_values_come_back_the_same(value):
    assert json.loads(to_json({"value": value})) == {"value": value}
