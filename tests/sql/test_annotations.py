"""Keys in annotations that are evaluated late."""

from __future__ import annotations

import sys
from dataclasses import dataclass, make_dataclass
from typing import Annotated

import pytest

from getgo import ItemError, Key

Sku = Annotated[str, Key]


def product(annotation):
    cls = make_dataclass("Product", [("sku", annotation)])
    cls.__module__ = __name__
    return cls


@pytest.mark.parametrize("annotation", ["Sku", "Sku | None", "Annotated[Local, Key]"])
async def test_a_key_that_can_be_read_is_a_key(lite, annotation):
    cls = product(annotation)
    await lite.store(cls("a"), cls("a"))
    assert await lite.query("SELECT sku FROM product") == [("a",)]


@pytest.mark.parametrize(
    "annotation",
    ["Local", "Local | None", "Annotated[str, K]", "Annotated[str, Key, Meta(1)]", "Key", "Key[str]"],
)
async def test_an_annotation_that_may_hide_a_key_is_refused(lite, annotation):
    with pytest.raises(ItemError, match=r"Product\.sku: its annotation cannot be read"):
        await lite.store(product(annotation)("a"))


async def test_a_nested_item_of_a_local_class_is_stored(lite):
    await lite.store(product("Local")(make_dataclass("Local", ["n"])(1)))
    assert await lite.query("SELECT sku FROM product") == [('{"n":1}',)]


async def test_a_type_that_is_imported_only_for_checkers_is_stored(lite):
    source = """
@dataclass
class Product:
    sku: Annotated[str, Key]
    price: Decimal
    maker: Maker | None = None
"""
    scope = {"__name__": __name__, "dataclass": dataclass, "Annotated": Annotated, "Key": Key}
    # From Python 3.14 annotations are late without this module's import from the future.
    exec(compile(source, "items.py", "exec", dont_inherit=sys.version_info >= (3, 14)), scope)
    await lite.store(scope["Product"]("a", 1), scope["Product"]("a", 2))
    assert await lite.query("SELECT * FROM product") == [("a", 2, None)]
