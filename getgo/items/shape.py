"""The table, fields and key of each kind of item, and how one is copied."""

from __future__ import annotations

import copy
import dataclasses
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from inspect import getattr_static, isdatadescriptor
from operator import itemgetter
from types import MemberDescriptorType, NoneType
from typing import Any, TypeVar
from uuid import UUID

import msgspec

from getgo.errors import ItemError, nearest
from getgo.items.hints import Unread, annotation_of, unwrap
from getgo.items.marks import KeepIfNone, Key

T = TypeVar("T")

_IMMUTABLE = frozenset(
    {str, int, float, bool, NoneType, bytes, Decimal, date, datetime, time, timedelta, UUID}
)
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@dataclasses.dataclass(frozen=True)
class Shape:
    """How the items of one type are stored."""

    table: str
    columns: Mapping[str, Any] = dataclasses.field(default_factory=dict, hash=False)
    """Each field's type, without marks and `| None`. `Any` where it is unknown."""
    key: tuple[str, ...] = ()
    keep: frozenset[str] = frozenset()
    """The fields marked `KeepIfNone`."""
    unread: tuple[str, ...] = dataclasses.field(default=(), compare=False)
    """The fields whose annotation cannot be evaluated, and so may hide a `Key`."""


class Record(dict[str, Any]):
    """An item whose type exists only at run time: `Record(shape, fields)`."""

    __slots__ = ("shape",)

    def __init__(self, shape: Shape, fields: Mapping[str, Any] | Iterable[tuple[str, Any]] = ()) -> None:
        self.update(fields)
        self.shape = shape


class Unshared(tuple[Any]):
    """Holds one item that nothing else refers to, in any part. `capture` gives that item, uncopied."""

    __slots__ = ()


@lru_cache(maxsize=1024)
def shape_of(cls: Any) -> Shape:
    """The shape of a class of items. Raises `ItemError` if it is none, or its `__key__` names no field."""
    if issubclass(cls, Mapping):
        return Shape(getattr(cls, "__table__", "items"), key=declared_key(cls) or ())
    names = field_names(cls)
    if names is None:
        raise ItemError(
            f"a {cls.__name__} is not an item. "
            "Store a dict, a dataclass, a named tuple, or a msgspec, attrs or pydantic object, one at a time."
        )
    found = {name: unwrap(annotation_of(cls, name)) for name in names}

    def marked(mark: type) -> tuple[str, ...]:
        return tuple(name for name in names if mark in found[name][1])

    if (key := declared_key(cls)) is None:
        key = marked(Key) or default_key(names)
    for name in key:
        if name not in names:
            raise ItemError(f'{cls.__name__}.__key__: "{name}" is not a field.{nearest(name, names)}')
    table = getattr(cls, "__table__", None)  # An ORM has an object of its own there.
    return Shape(
        table=table if isinstance(table, str) and table else _WORD_START.sub("_", cls.__name__).lower(),
        columns={name: found[name][0] for name in names},
        key=key,
        keep=frozenset(marked(KeepIfNone)),
        unread=tuple(name for name in marked(Unread) if name not in (*key, *marked(KeepIfNone))),
    )


def declared_key(cls: type) -> tuple[str, ...] | None:
    """The class's `__key__`, if it has one. An empty one means no key, even with a field called `id`."""
    key = getattr(cls, "__key__", None)
    return None if key is None else (key,) if isinstance(key, str) else tuple(key)


def default_key(names: Collection[str]) -> tuple[str, ...]:
    """The key of items with these fields, if none is declared."""
    return ("id",) if "id" in names else ()


@lru_cache(maxsize=1024)
def field_names(cls: Any) -> tuple[str, ...] | None:
    """The declared fields of a class of items, in order. None for any other class."""
    if dataclasses.is_dataclass(cls):
        return tuple(each.name for each in dataclasses.fields(cls))
    if hasattr(cls, "__attrs_attrs__"):
        return tuple(each.name for each in cls.__attrs_attrs__)
    if hasattr(cls, "model_fields"):
        return (*cls.model_fields, *cls.model_computed_fields)
    return getattr(cls, "_fields" if issubclass(cls, tuple) else "__struct_fields__", None)


def classes_below(cls: type) -> Iterator[type]:
    """Every subclass of `cls`, however far down; one with several bases may come more than once."""
    below: list[type] = type.__subclasses__(cls)
    for subclass in below:
        yield subclass
        yield from classes_below(subclass)


def shape_for(item: Any) -> Shape:
    """The shape of this item, which may be a `Record`. Raises `ItemError` if it is no item."""
    cls: type = type(item)
    return item.shape if isinstance(item, Record) else shape_of(cls)


def label_of(item: Any) -> str:
    """What an error calls this item's type."""
    return item.shape.table if isinstance(item, Record) else type(item).__name__


def fields_of(item: Any) -> dict[str, Any]:
    """The item's values by name, in order; a dict is returned itself. Raises `ItemError` if it is no item."""
    if isinstance(item, dict):
        return item
    try:
        fields = {name: getattr(item, name) for name in shape_for(item).columns}
    except AttributeError as error:
        raise ItemError(f"{label_of(item)}.{error.name} has no value") from error
    if not fields and isinstance(item, Mapping):
        return dict(item)
    extra = getattr(item, "__pydantic_extra__", None)
    return fields | extra if extra else fields


def capture(item: T) -> T:
    """A copy that later changes to `item` do not reach, if it is plain data; anything else is itself.

    What cannot be copied may suit a storer of the user's own. The shipped backends refuse it.
    """
    if item is None:
        raise ItemError("None is not an item")
    cls: type = type(item)
    try:
        copied: T = _copier(cls)(item)
    except (RecursionError, TypeError, copy.Error):
        return item
    return copied


@lru_cache(maxsize=1024)
def _copier(cls: Any) -> Callable[[Any], Any]:
    if cls is Unshared:
        return itemgetter(0)
    if not issubclass(cls, Mapping) and (field_names(cls) is None or _is_managed(cls)):
        return lambda item: item
    names = shape_of(cls).columns
    if cls is dict:
        return _copy_dict
    if cls is Record:
        return _copy_record
    if issubclass(cls, Mapping):
        return copy.deepcopy if issubclass(cls, dict) else lambda item: _copy_dict(dict(item))
    if issubclass(cls, tuple):
        return lambda item: tuple.__new__(cls, _copy_all(item))
    if hasattr(cls, "model_fields"):
        return lambda item: item.model_copy(deep=True)
    slotted = any(set(getattr(each, "__slots__", ())) & set(names) for each in cls.__mro__)
    if not slotted and not issubclass(cls, msgspec.Struct):
        return _copy_attributes
    is_struct = issubclass(cls, msgspec.Struct)
    assign: Callable[[Any, str, Any], None] = (
        msgspec.structs.force_setattr if is_struct else object.__setattr__
    )

    def copy_slots(item: Any) -> Any:
        twin = copy.copy(item) if is_struct else object.__new__(cls)
        for name, value in fields_of(item).items():
            assign(twin, name, value if type(value) in _IMMUTABLE else _copy(value))
        return twin

    return copy_slots


def _is_managed(cls: Any) -> bool:
    """Descriptors keep its values, as in an ORM's row, so a copy would not be a row of its own."""
    fields = (getattr_static(cls, name, None) for name in field_names(cls) or ())
    return not issubclass(cls, tuple) and any(
        isdatadescriptor(each) and not isinstance(each, MemberDescriptorType | property) for each in fields
    )


def _copy_attributes(item: Any) -> Any:
    twin = object.__new__(type(item))
    state = twin.__dict__
    state.update(item.__dict__)
    if not _IMMUTABLE.issuperset(map(type, state.values())):
        # Only fields are stored: any other attribute may be something large, such as a response.
        for name in shape_for(item).columns:
            if type(state.get(name)) not in _IMMUTABLE:
                state[name] = _copy(state[name])
    return twin


def _copy_record(item: Record) -> Record:
    flat = _IMMUTABLE.issuperset(map(type, item.values()))
    return Record(item.shape, item if flat else _copy_dict(item))


def _copy_dict(fields: dict[Any, Any]) -> dict[Any, Any]:
    if _IMMUTABLE.issuperset(map(type, fields.values())):
        return fields.copy()
    return {name: value if type(value) in _IMMUTABLE else _copy(value) for name, value in fields.items()}


def _copy_all(values: Iterable[Any]) -> list[Any]:
    return [value if type(value) in _IMMUTABLE else _copy(value) for value in values]


def _copy(value: Any) -> Any:
    cls: type = type(value)
    if cls is list:
        return _copy_all(value)
    if cls is tuple:
        return tuple(_copy_all(value))
    if isinstance(value, str) and not isinstance(value, Enum):
        # lxml's strings keep their whole document alive.
        return str.__str__(value)
    if isinstance(value, Mapping) or field_names(cls) is not None:
        return _copier(cls)(value)
    return copy.deepcopy(value)
