"""A class's fields, compiled. The annotation decides one or many, required or not, and the type."""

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
from getgo.items.hints import unwrap
from getgo.items.marks import KeepIfNone
from getgo.pages.read.field import Field
from getgo.pages.read.want import FieldType
from getgo.pages.spec.options import Options, Spec, at, checked
from getgo.pages.values.convert import TYPES


def make_dataclass(cls: type) -> None:
    """Make `cls` a dataclass, with each declared field's options in its metadata. Raises `UsageError`."""
    hints = _own_hints(cls)
    for name, value in list(vars(cls).items()):
        if isinstance(value, Spec) and name not in hints:
            raise UsageError(f"{cls.__name__}.{name} needs a type, as in `{name}: str = ...`")
    for name, hint in hints.items():
        spec = vars(cls).get(name, dataclasses.MISSING)
        if isinstance(spec, Spec):
            if spec.options.get("keep"):
                hints[name] = Annotated[hint, KeepIfNone]
            default: Any = {}
            if "default" in spec.options:
                default["default_factory"] = partial(deepcopy, spec.options["default"])
            setattr(cls, name, dataclasses.field(metadata={"options": spec.options}, **default))
        elif spec is dataclasses.MISSING and ClassVar not in (hint, get_origin(hint)):
            raise UsageError(f"{cls.__name__}.{name} needs a source, such as css(...), or a default")
    cls.__annotations__ = hints
    dataclasses.dataclass(cls, kw_only=True)


def _own_hints(cls: type) -> dict[str, Any]:
    module = vars(sys.modules[cls.__module__]) if cls.__module__ in sys.modules else {}
    inner = {name: value for name, value in vars(cls).items() if isinstance(value, type)}
    written = {name: hint for name, hint in cls.__annotations__.items() if "ClassVar" not in str(hint)}
    try:
        holder = SimpleNamespace(__annotations__=written)
        return get_type_hints(holder, module, inner | {cls.__name__: cls}, include_extras=True)
    except NameError as error:
        raise UsageError(f"{cls.__name__}: {error}. Define it in the module, above this class") from None


def compile_fields(cls: Any, params: list[str] | None) -> list[Field]:
    """The declared fields of such a dataclass, inherited ones too. Raises `UsageError`."""
    return [
        _field(cls.__name__, each, params) for each in dataclasses.fields(cls) if "options" in each.metadata
    ]


def has_own_parts(cls: Any) -> bool:
    """Whether an instance may hold more than the values of its declared fields."""
    return hasattr(cls, "__post_init__") or any("options" not in f.metadata for f in dataclasses.fields(cls))


def maker(cls: Any) -> Callable[[dict[str, Any]], Any]:
    """The function that makes an instance from the values of its declared fields."""
    if has_own_parts(cls):
        return lambda values: cls(**values)

    def fill(values: dict[str, Any]) -> Any:
        # All that __init__ would do, in a third of the time.
        item = object.__new__(cls)
        item.__dict__ = values
        return item

    return fill


def _field(owner: str, declared: dataclasses.Field[Any], params: list[str] | None) -> Field:
    label = f"{owner}.{declared.name}"
    with at(label=label):
        options: Options = checked(declared.metadata["options"], Options)
        return Field(label, declared.name, options, _want(declared.type, options), params)


def _want(annotation: Any, options: Options) -> FieldType:
    kind, nullable = unwrap(annotation)[0], _allows_none(annotation)
    many = list in (kind, get_origin(kind))
    if "convert" in options and options.get("list") is False:
        many = False
    elif many:
        kind = unwrap(get_args(kind)[0])[0] if get_args(kind) else Any
    if kind is Any and "Any" not in str(annotation) and not many and "convert" not in options:
        raise UsageError(f"{annotation} is more than one type. Give one, or pass convert=")
    if options.get("list", many) != many or ("type" in options and TYPES[options["type"]] is not kind):
        raise UsageError(f"its type or list option disagrees with its annotation, {annotation}")
    optional = nullable or "default" in options or options.get("exists", False)
    if options.get("required") is False and not (optional or many):
        raise UsageError("required=False needs `| None` in the annotation, or a default")
    required = options.get("required", not (optional or many))
    optional = not options["required"] if "required" in options else optional
    return FieldType(kind, many, required, optional, nullable, getattr(kind, "__reader__", None))


def _allows_none(annotation: Any) -> bool:
    if get_origin(annotation) is Annotated:
        return _allows_none(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return any(map(_allows_none, get_args(annotation)))
    return annotation is NoneType
