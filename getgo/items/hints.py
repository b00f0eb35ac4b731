"""A field's annotation as a type, even where it names things that its module cannot see."""

from __future__ import annotations

import builtins
import inspect
import sys
import typing
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints
from uuid import UUID

from getgo.items.marks import KeepIfNone, Key

_USUAL = {each.__name__: each for each in (Key, KeepIfNone, date, datetime, time, timedelta, Decimal, UUID)}


class Unread:
    """The mark of an annotation that names what cannot be found, and so may hide other marks."""


class _Elsewhere(type):
    """Stands for a name that was local to a function, or imported only for type checkers."""

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _guess(name)

    def __getitem__(cls, _: object) -> Any:
        return cls


def _guess(name: str) -> Any:
    return _USUAL.get(name) or getattr(typing, name, None) or _Elsewhere(name, (), {})


def written_annotations(cls: type) -> dict[str, Any]:
    """The class's own annotations. A name that cannot be found raises nothing yet."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        return get_annotations(cls, format=Format.FORWARDREF)
    return inspect.get_annotations(cls)


def annotation_of(cls: type, name: str) -> Any:
    """The annotation of the field `name`, evaluated. `Any` if it has none."""
    for owner in cls.__mro__:
        written = written_annotations(owner)
        if name in written:
            scope = vars(sys.modules.get(owner.__module__, builtins))
            holder = SimpleNamespace(__annotations__={name: written[name]})
            nested = {key: value for key, value in vars(owner).items() if isinstance(value, type)}
            with suppress(AttributeError, SyntaxError, TypeError):
                return _evaluate(holder, dict(scope), nested)[name]
            return Annotated[Any, Unread]
    return Any


def _evaluate(holder: object, scope: dict[str, Any], local: dict[str, Any]) -> dict[str, Any]:
    while True:
        try:
            return get_type_hints(holder, scope, local, include_extras=True)
        except NameError as error:
            if not error.name or error.name in local:
                raise TypeError from error
            local[error.name] = _guess(error.name)


def unwrap(annotation: Any) -> tuple[Any, set[type]]:
    """The type without `Annotated`, `NewType` and `| None`, and the marks that it carried."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        inner, marks = unwrap(arguments[0])
        return inner, marks | set(map(_mark, arguments[1:]))
    if origin in (Union, UnionType):
        options = [unwrap(each) for each in arguments if each is not NoneType]
        inner = options[0][0] if len(options) == 1 else Any
        return inner, {mark for _, marks in options for mark in marks}
    if isinstance(annotation, typing.NewType):
        return unwrap(annotation.__supertype__)
    if origin is typing.Final:
        return unwrap(arguments[0])
    if isinstance(annotation, _Elsewhere) or annotation is Key:
        return Any, {Unread}
    if type(annotation).__name__ == "TypeAliasType":  # Python 3.12's `type` statement, or its backport.
        return unwrap(annotation.__value__)
    return annotation, set()


def _mark(metadata: Any) -> type:
    mark = metadata if isinstance(metadata, type) else type(metadata)
    return Unread if isinstance(mark, _Elsewhere) else mark
