"""What a field and a page can be told. The names are the same in Python and in rules files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypedDict, get_args, get_origin, get_type_hints

import msgspec

from getgo.errors import UsageError, nearest

EMBEDDED = ("js", "json_ld", "microdata", "opengraph", "next_data", "nuxt_data")
"""The sources that give data which a page carries for machines. Each is named as the method of `Node`."""
CARRIED = ("column", "parent")
"""The sources that give what a visit has brought to the page."""
OF_THE_VISIT = ("param", "request", *CARRIED)
"""The sources whose values change when a row moves to another page of its list."""
SOURCES = ("css", "xpath", *EMBEDDED, *CARRIED, "content", "param", "request", "link", "count", "source")
Keys = tuple[str | int, ...]
"""The keys and indexes that lead to a value in nested tables."""
RequestValue = Literal["url", "host", "path", "status", "screenshot"]
ContentValue = Literal["markdown", "text", "title", "author", "date", "language"]
_PSEUDO = re.compile(r"""\s*::(?:text|attr\(\s*["']?([^\s"'()]+)["']?\s*\))\s*$""")
_PASTED_SPACE = re.compile(r"""("[^"]*"|'[^']*')|\xa0""")


class Shaping(TypedDict, total=False):
    """The options of a field other than its source."""

    attr: str
    html: bool | Literal["inner", "outer"]
    markdown: bool
    own: bool
    exists: bool
    re: str | re.Pattern[str]
    map: Mapping[str, Any]
    convert: Callable[[Any], Any]
    type: Literal["str", "int", "float", "decimal", "bool", "date", "datetime", "url"]
    decimal: Literal[".", ","]
    order: Literal["dmy", "mdy", "ymd"]
    format: str
    tz: str
    locale: str
    url: str
    query: str
    body: str
    follow: bool
    download: str
    default: Any
    list: bool
    required: bool
    keep: bool


class Options(Shaping, total=False):
    """Every option of a field."""

    css: str
    xpath: str
    js: str
    json_ld: str | bool
    microdata: str | bool
    opengraph: str
    next_data: str
    nuxt_data: str
    content: ContentValue
    json: str
    param: str | bool
    column: str | bool
    parent: str | bool
    request: RequestValue
    source: Callable[[Any], Any]
    link: str
    count: str
    step: int
    ajax: str | Mapping[str, Any]


@dataclass(frozen=True)
class Declaration:
    """What `css(...)` and the like return."""

    options: Options


class PageOptions(TypedDict, total=False):
    """The options of a page. `each` and `follow` take selectors, or fields such as `json("$.next")`."""

    url: str | Sequence[str]
    each: Any
    follow: Any
    expect: Any
    key: str | Sequence[str]
    timeout: float
    priority: int
    render: Any
    client: str
    plugins: Sequence[Any]
    pipelines: Sequence[Any]


def is_url(options: Options) -> bool:
    """Whether the field's matches are made absolute URLs."""
    if "body" in options:
        return False
    implied = options.get("follow") or options.keys() & {"url", "query", "download", "link"}
    return bool(implied) or options.get("type") == "url"


def gives_elements(options: Options) -> bool:
    """Whether the field's matches may be elements."""
    return bool(options.keys() & {"css", "xpath", "source"}) and "json" not in options


def selector_and_attribute(options: Options) -> tuple[str, str | None]:
    """The field's CSS without any `::text` or `::attr(name)`, and the attribute that it reads."""
    selector = _PASTED_SPACE.sub(lambda found: found[1] or " ", options.get("css", ""))
    if pseudo := _PSEUDO.search(selector):
        return selector[: pseudo.start()], pseudo[1] or options.get("attr")
    return selector, options.get("attr")


@contextmanager
def at(*path: str | int, label: str = "") -> Iterator[None]:
    """Give any `UsageError` raised inside its place: keys to find its line by, and a label to start it."""
    try:
        yield
    except UsageError as error:
        error.args = (f"{label}: {error}" if label else str(error),)
        vars(error)["path"] = (*path, *path_of(error))
        raise


def path_of(error: UsageError) -> Keys:
    """The keys that lead to a mistake in a rules file."""
    return getattr(error, "path", ())


def checked(given: Mapping[str, Any], schema: type) -> Any:
    """`given`, if its keys and values fit the TypedDict `schema`. Raises `UsageError`."""
    hints = _hints(schema)
    for name, value in given.items():
        with at(name):
            if name not in hints:
                raise UsageError(f'"{name}" is not an option.{nearest(name, hints)}')
            _check(name, value, hints[name])
    return given


def check_keys(table: dict[str, Any], known: list[str], owner: str) -> None:
    """Raise `UsageError` for the first key of `table` that is not known."""
    for key in table:
        if key not in known:
            with at(key):
                choices = nearest(key, known) or f" It has: {', '.join(sorted(known))}."
                raise UsageError(f'{owner} has no key "{key}".{choices}')


def several(given: Any) -> list[Any]:
    """An option that takes one value or a list, as a list."""
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _check(name: str, value: Any, hint: Any) -> None:
    if get_origin(hint) is Callable:
        if not callable(value):
            raise UsageError(f"{name} takes a function, so it is for Python only")
    elif get_origin(hint) is Literal:
        if value not in (choices := get_args(hint)):
            listed = ", ".join(f'"{each}"' for each in choices)
            raise UsageError(f"{name} is one of {listed}, not {value!r}.{nearest(str(value), choices)}")
    elif not isinstance(value, re.Pattern):
        try:
            msgspec.convert(value, str if name == "re" else hint)
        except msgspec.ValidationError as error:
            raise UsageError(f"{name}: {error}") from None


@cache
def _hints(schema: type) -> dict[str, Any]:
    return get_type_hints(schema)
