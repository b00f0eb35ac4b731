"""A class as a page spec. The annotation decides one or many, required or not, and the type."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from types import NoneType, SimpleNamespace, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from getgo.errors import UsageError
from getgo.items.hints import unwrap, written_annotations
from getgo.items.marks import KeepIfNone, Key
from getgo.items.shape import declared_key
from getgo.pages.spec.options import Declaration, Options, PageOptions, at
from getgo.pages.spec.types import Declared, FieldSpec, FieldType, PageSpec


def spec_of_class(cls: Any, options: PageOptions | None) -> PageSpec:
    """Make `cls` a dataclass, and describe it: as a model, if it has no `options`. Raises `UsageError`."""
    _make_dataclass(cls)
    every = dataclasses.fields(cls)
    fields = tuple(_field(cls.__name__, each) for each in every if "options" in each.metadata)
    unread = tuple(each.name for each in every if "options" not in each.metadata)
    key = () if options is None else declared_key(cls)
    if key is None:
        key = tuple(each.name for each in every if Key in unwrap(each.type)[1]) or None
    return PageSpec(cls.__name__, cls.__name__, options or {}, fields, key, cls, unread)


def maker(spec: PageSpec) -> Callable[[dict[str, Any]], Any]:
    """The function that makes an instance of the spec's class from the values of its fields."""
    cls = spec.cls
    if has_own_parts(spec):
        return lambda values: cls(**values)

    def fill(values: dict[str, Any]) -> Any:
        # All that __init__ would do, in a third of the time.
        item = object.__new__(cls)
        item.__dict__ = values
        return item

    return fill


def has_own_parts(spec: PageSpec) -> bool:
    """Whether an instance may hold more than the values of the spec's fields."""
    return bool(spec.unread) or "__post_init__" in dir(spec.cls)


def _make_dataclass(cls: type[Declared]) -> None:
    hints = _own_hints(cls)
    for name, value in list(vars(cls).items()):
        if isinstance(value, Declaration) and name not in hints:
            raise UsageError(f"{cls.__name__}.{name} needs a type, as in `{name}: str = ...`")
    for name, hint in hints.items():
        given = vars(cls).get(name, dataclasses.MISSING)
        if isinstance(given, Declaration):
            if given.options.get("keep"):
                hints[name] = Annotated[hint, KeepIfNone]
            default: Any = (
                {"default_factory": partial(_default, cls, name)} if "default" in given.options else {}
            )
            setattr(cls, name, dataclasses.field(metadata={"options": given.options}, **default))
        elif given is dataclasses.MISSING and ClassVar not in (hint, get_origin(hint)):
            raise UsageError(f"{cls.__name__}.{name} needs a source, such as css(...), or a default")
    cls.__annotations__ = hints
    dataclasses.dataclass(cls, kw_only=True)


def _default(cls: type[Declared], name: str) -> Any:
    return deepcopy(next(each for each in cls.__declared__.fields if each.name == name).options["default"])


def _own_hints(cls: type) -> dict[str, Any]:
    module = vars(sys.modules[cls.__module__]) if cls.__module__ in sys.modules else {}
    inner = {name: value for name, value in vars(cls).items() if isinstance(value, type)}
    written = {name: hint for name, hint in written_annotations(cls).items() if "ClassVar" not in str(hint)}
    try:
        holder = SimpleNamespace(__annotations__=written)
        return get_type_hints(holder, module, inner | {cls.__name__: cls}, include_extras=True)
    except NameError as error:
        raise UsageError(f"{cls.__name__}: {error}. Define it in the module, above this class") from None


def _field(owner: str, declared: dataclasses.Field[Any]) -> FieldSpec:
    options: Options = declared.metadata["options"]
    annotation = declared.type
    kind, nullable = unwrap(annotation)[0], _allows_none(annotation)
    many = list in (kind, get_origin(kind))
    if "convert" in options and options.get("list") is False:
        many = False
    elif many:
        kind = unwrap(get_args(kind)[0])[0] if get_args(kind) else Any
    if kind is Any and not (many or "convert" in options or _names_any(annotation)):
        with at(label=f"{owner}.{declared.name}"):
            raise UsageError(f"{annotation} is more than one type. Give one, or pass convert=")
    return FieldSpec(declared.name, options, FieldType(kind, many, not (many or nullable), nullable=nullable))


def _names_any(annotation: Any) -> bool:
    return annotation is Any or any(map(_names_any, get_args(annotation)))


def _allows_none(annotation: Any) -> bool:
    if get_origin(annotation) is Annotated:
        return _allows_none(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return any(map(_allows_none, get_args(annotation)))
    return annotation is NoneType
