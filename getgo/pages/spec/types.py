"""What a `Page` class and a `[[page]]` table both become. `check_page` fills in what they leave unsaid."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, TypeGuard

from getgo.pages.spec.options import Keys, Options, PageOptions


@dataclass(frozen=True)
class Link:
    """A link's text and absolute URL. Annotate a field with it to read both."""

    text: str
    url: str


@dataclass(frozen=True)
class FieldType:
    """What a field is to give."""

    kind: Any
    many: bool = False
    required: bool = False
    """With no value, its page fails."""
    optional: bool = False
    """If it never matches, the run only warns."""
    nullable: bool = False
    """With no value, a list is None rather than empty."""


@dataclass(frozen=True)
class FieldSpec:
    """A field, or a page's `each`, `expect` or `follow`."""

    name: str
    options: Options
    type: FieldType = FieldType(None)
    """As annotated. With no kind, the options decide."""
    fields: tuple[FieldSpec, ...] | None = None
    """Those nested in it, unless its kind is a model."""
    label: str = ""
    """What messages and counts call it."""
    path: Keys = ()
    """The keys that lead to it in a page's table."""

    @property
    def model(self) -> Any:
        """The class of model that it nests, if it does."""
        kind = self.type.kind
        return kind if isinstance(kind, type) and issubclass(kind, Declared) else None


@dataclass(frozen=True)
class PageSpec:
    """A kind of page, or a model."""

    name: str
    table: str
    options: PageOptions
    fields: tuple[FieldSpec, ...]
    key: tuple[str, ...] | None = None
    """None leaves it to the `key` option, or else to a field called `id`."""
    cls: Any = None
    """The class of its items. Without one they are `Record`s."""
    unread: tuple[str, ...] = ()
    """The fields of that class that have no source."""
    each: FieldSpec | None = None
    expect: FieldSpec | None = None
    follow: tuple[FieldSpec, ...] = ()


class Declared:
    """A class whose fields have sources."""

    __declared__: ClassVar[PageSpec]
    __reader__: ClassVar[Any]
    __plan__: ClassVar[Any] = None


def is_page_class(candidate: object) -> TypeGuard[type[Declared]]:
    return isinstance(candidate, type) and issubclass(candidate, Declared) and candidate.__plan__ is not None
