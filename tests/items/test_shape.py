from __future__ import annotations

import pickle
import subprocess
import sys
from collections import OrderedDict, namedtuple
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Annotated, Any, ClassVar, NamedTuple, NewType

import attrs
import msgspec
import pydantic
import pytest
from lxml import etree

from getgo import ItemError, KeepIfNone, Key
from getgo.backends.stdout import json_line
from getgo.items.shape import Record, Shape, capture, fields_of, shape_for, shape_of

Sku = NewType("Sku", str)


@dataclass
class AsDataclass:
    sku: Annotated[str, Key]
    tags: Annotated[list[str] | None, KeepIfNone]


@dataclass(frozen=True, slots=True)
class AsSlots:
    sku: Annotated[Sku, Key()]
    tags: Annotated[list[str], KeepIfNone] | None


class AsTuple(NamedTuple):
    sku: Annotated[str, Key]
    tags: Annotated[list[str] | None, KeepIfNone]


class AsStruct(msgspec.Struct, frozen=True, rename="upper"):
    sku: Annotated[str, Key]
    tags: Annotated[list[str] | None, KeepIfNone]


@attrs.frozen
class AsAttrs:
    sku: Annotated[str, Key]
    tags: Annotated[list[str] | None, KeepIfNone]


class AsPydantic(pydantic.BaseModel, frozen=True):
    sku: Annotated[str, Key]
    tags: Annotated[list[str] | None, KeepIfNone]


TYPED = [AsDataclass, AsSlots, AsTuple, AsStruct, AsAttrs, AsPydantic]


@pytest.mark.parametrize("cls", TYPED)
def test_every_kind_of_class_gives_its_columns_and_marks(cls):
    shape = shape_of(cls)
    assert (shape.columns, shape.key, shape.keep) == ({"sku": str, "tags": list[str]}, ("sku",), {"tags"})


@pytest.mark.parametrize("make", [*TYPED, dict, OrderedDict, lambda **fields: Record(Shape("t"), fields)])
def test_a_captured_item_has_the_same_type_and_ignores_later_changes(make):
    item = make(sku="a", tags=["x"])
    captured = capture(item)
    fields_of(item)["tags"].append("y")
    assert type(captured) is type(item)
    assert fields_of(captured) == {"sku": "a", "tags": ["x"]}
    assert shape_for(captured) == shape_for(item)


def test_capture_copies_nested_items_and_runs_no_initialiser():
    @dataclass
    class Order:
        lines: list[Any]
        total: int = field(default=0)

        def __post_init__(self):
            self.total += 1

    order = Order([{"product": AsDataclass("a", ["x"])}, ({1},)])
    captured = capture(order)
    order.lines[0]["product"].tags.clear()
    order.lines[1][0].clear()
    assert (captured.lines, captured.total) == ([{"product": AsDataclass("a", ["x"])}, ({1},)], 1)


def test_a_read_only_mapping_and_an_lxml_string_become_plain():
    captured = capture(MappingProxyType({"text": etree.XML("<a>b</a>").xpath("text()")[0]}))
    assert (type(captured), type(captured["text"]), captured) == (dict, str, {"text": "b"})


@pytest.mark.parametrize("thing", ["text", 3, [{"a": 1}], (1, 2), object(), AsDataclass])
def test_what_is_no_item_is_not_copied_and_no_backend_takes_it(thing):
    assert capture(thing) is thing
    with pytest.raises(ItemError, match="is not an item"):
        json_line(thing)


def test_a_value_that_cannot_be_copied_is_named_by_the_backend():
    with pytest.raises(ItemError, match=r"AsDataclass\.tags: cannot store <generator"):
        json_line(capture(AsDataclass("a", (tag for tag in "xy"))))
    loop = []
    loop.append(loop)
    with pytest.raises(ItemError, match="dict contains itself"):
        json_line(capture({"loop": loop}))


def test_a_class_in_a_function_may_name_what_only_that_function_sees():
    import datetime as dt
    from decimal import Decimal

    import getgo as g

    class Seller(NamedTuple):
        name: str

    @dataclass
    class HTMLOffer2Go:
        code: Annotated[str, g.Key]
        seller: Annotated[Seller | None, KeepIfNone]
        price: Decimal
        day: dt.date | None
        seen: ClassVar[int] = 0

    assert shape_of(HTMLOffer2Go) == Shape(
        "html_offer2_go",
        {"code": str, "seller": Any, "price": Decimal, "day": dt.date},
        ("code",),
        frozenset({"seller"}),
    )


def test_the_key_is_id_unless_marked_and_dicts_have_none():
    assert shape_of(namedtuple("Row", "id name")).key == ("id",)
    assert (shape_for({"id": 1}).key, shape_for({"id": 1}).table) == ((), "items")


def test_a_class_may_name_its_table_and_key_and_inherits_fields():
    @dataclass
    class Book(AsDataclass):
        __table__ = "books"
        __key__ = "isbn"
        isbn: str

    @dataclass
    class Typo(Book):
        __key__ = ("isbm",)

    assert (shape_of(Book).table, shape_of(Book).key, shape_of(Book).keep) == ("books", ("isbn",), {"tags"})
    with pytest.raises(ItemError, match='Did you mean "isbn"'):
        shape_of(Typo)


def test_pydantic_extra_and_computed_fields_are_kept():
    class Open(pydantic.BaseModel, extra="allow"):
        net: int

        @pydantic.computed_field
        def gross(self) -> int:
            return self.net * 2

    assert fields_of(capture(Open(net=1, note="x"))) == {"net": 1, "gross": 2, "note": "x"}


def test_a_record_keeps_its_shape_between_processes():
    record = Record(Shape("quote", {"text": str}, ("text",)), {"text": "a"})
    arrived = pickle.loads(pickle.dumps(record))
    assert (arrived, arrived.shape, hash(arrived.shape)) == (record, record.shape, hash(record.shape))


def test_attrs_and_pydantic_are_not_imported():
    code = "import sys, getgo.items.encode; sys.exit(bool({'attr', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
