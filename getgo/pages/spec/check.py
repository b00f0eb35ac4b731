"""The one checker of page specs. It refuses options that do not fit together, and settles the defaults.

The syntax of selectors, regexes and templates is judged as they are compiled.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from getgo.errors import UsageError, nearest
from getgo.items.shape import default_key
from getgo.pages.spec.options import (
    CARRIED,
    EMBEDDED,
    SOURCES,
    Declaration,
    Keys,
    Options,
    PageOptions,
    at,
    checked,
    gives_elements,
    is_url,
    selector_and_attribute,
    several,
)
from getgo.pages.spec.types import FieldSpec, FieldType, Link, PageSpec
from getgo.pages.values.convert import TYPES, converter

_FOR_NESTED = {"css", "xpath", *EMBEDDED, "json", "source", "ajax", "attr"}
_FOR_NESTED |= {"default", "list", "required", "keep"}


def check_page(page: PageSpec) -> PageSpec:
    """`page` with its key, selectors, labels, types and defaults settled. Raises `UsageError`."""
    with at(label=page.name):
        options: PageOptions = checked(page.options, PageOptions)
        key = _key(page)
    return replace(
        page,
        key=key,
        each=_selector(page, "each", options["each"]) if "each" in options else None,
        expect=_selector(page, "expect", options["expect"]) if "expect" in options else None,
        follow=tuple(
            _selector(page, "follow", each, n) for n, each in enumerate(several(options.get("follow")))
        ),
        fields=_fields(page.fields, page.name, (), key),
    )


def _key(page: PageSpec) -> tuple[str, ...]:
    names = [*(each.name for each in page.fields), *page.unread]
    key = page.key
    if key is None and "key" in page.options:
        key = tuple(several(page.options["key"]))
    elif key is None and (key := default_key(names)):
        # One page may be read for several inputs or parents, and each has a row of its own.
        key += tuple(each.name for each in page.fields if _sets_apart(each))
    with at("key"):
        for name in key:
            if name not in names:
                raise UsageError(f'key "{name}" is not a field.{nearest(name, names)}')
    return tuple(dict.fromkeys(key))


def _sets_apart(field: FieldSpec) -> bool:
    options, stated = field.options, field.type
    may_lack = stated.nullable or "default" in options or options.get("required") is False
    return bool(options.keys() & CARRIED) and not (may_lack or stated.many or options.get("list"))


def _selector(page: PageSpec, role: str, given: object, number: int = 0) -> FieldSpec:
    label = f"{page.name} {role}" + (f" {number + 1}" if number else "")
    path: Keys = (role, number) if role == "follow" else (role,)
    with at(*path, label=label):
        if isinstance(given, str | Declaration):
            given = {"css": given} if isinstance(given, str) else given.options
        if not isinstance(given, dict):
            raise UsageError(f"it takes a selector, or a source such as json, not {given!r}")
        options: Options = checked(given, Options)
        if options.keys() & {"ajax", "download"}:
            raise UsageError("ajax and download are only for fields")
        _check_paging(options, role)
        if role == "follow" and "body" in options:
            field = FieldSpec(
                role, options, FieldType(TYPES.get(options.get("type", ""), Any), optional=True)
            )
        elif role == "follow":
            field = FieldSpec(role, options | {"follow": True}, FieldType(str, True, optional=True))
        else:
            field = FieldSpec(
                role, options, FieldType(Any, True, optional=options.get("required") is False), ()
            )
        _check_together(field)
    return replace(field, label=label, path=path)


def _check_paging(options: Options, role: str) -> None:
    for name in options.keys() & {"count", "step", "body"} if role != "follow" else ():
        with at(name):
            raise UsageError(f"{name} is only for follow")
    if "count" in options and (others := options.keys() - {"count", "step"}):
        raise UsageError(
            f'count takes only step, not {min(others)}. In a body, write count = "variables.page"'
        )
    if "step" in options and ("count" not in options or options["step"] < 1):
        raise UsageError("step is 1 or more, and goes with count")
    if "body" in options and (others := options.keys() & {"url", "query", "link"}):
        raise UsageError(f"it has both body and {min(others)}; give one")


def _fields(
    fields: tuple[FieldSpec, ...], owner: str, above: Keys, key: tuple[str, ...]
) -> tuple[FieldSpec, ...]:
    settled = []
    for field in fields:
        label, path = f"{owner}.{field.name}", (*above, "fields", field.name)
        with at(*path, label=label):
            _check_paging(checked(field.options, Options), "field")
            field = replace(field, type=_type(field, field.name in key), label=label, path=path)
            _check_together(field)
            if "default" in field.options:
                field = replace(field, options=field.options | {"default": _default(field)})
        settled.append(replace(field, fields=field.fields and _fields(field.fields, label, path, ())))
    return tuple(settled)


def _type(field: FieldSpec, is_key: bool) -> FieldType:
    options, stated = field.options, field.type
    if stated.kind is None:
        stated = FieldType(_kind(options) if field.fields is None else dict, options.get("list", False))
    elif options.get("list", stated.many) != stated.many or (
        "type" in options and TYPES[options["type"]] is not stated.kind
    ):
        raise UsageError("its type or list option disagrees with its annotation")
    optional = stated.nullable or "default" in options or options.get("exists", False)
    if "required" not in options:
        return replace(stated, required=(stated.required or is_key) and not optional, optional=optional)
    if stated.required and not (options["required"] or optional):
        raise UsageError("required=False needs `| None` in the annotation, or a default")
    return replace(stated, required=options["required"], optional=not options["required"])


def _kind(options: Options) -> Any:
    if "type" in options:
        return TYPES[options["type"]]
    mapped = {type(value) for value in options.get("map", {}).values()}
    if options.get("exists") or mapped == {bool}:
        return bool
    if options.get("request") == "status" or mapped == {int}:
        return int
    if mapped and mapped <= {int, float}:
        return float
    is_json = options.keys() & {"json", *EMBEDDED, *CARRIED} - {"opengraph"}
    return Any if is_json and "re" not in options and not is_url(options) else str


def _default(field: FieldSpec) -> Any:
    """The default as a value of the field's type, where getgo converts to that."""
    options, kind = field.options, field.type.kind
    if field.fields is not None or field.model or kind is Link or options.keys() & {"convert", "download"}:
        return options["default"]
    convert = converter(kind, options)

    def converted(value: Any) -> Any:
        return value if value is None or type(value) is kind else convert(value)

    value = options["default"]
    try:
        if not field.type.many or value is None:
            return converted(value)
        return list(map(converted, several(value)))
    except ValueError as error:
        with at("default"):
            name = getattr(kind, "__name__", kind)
            raise UsageError(f"its default, {value!r}, is not a {name}: {error}") from None


def _check_together(field: FieldSpec) -> None:
    options, kind = field.options, field.type.kind
    attribute = selector_and_attribute(options)[1]
    sources = [each for each in SOURCES if each in options]
    if len(sources) > 1:
        raise UsageError(f"it has both {sources[0]} and {sources[1]}; give one source")
    if "json" in options:
        if attribute and sources not in (["css"], ["xpath"]):
            raise UsageError("attr needs an element, from css or xpath")
        attribute = None
    if field.fields is not None or field.model:
        for name in options.keys() - _FOR_NESTED:
            with at(name):
                raise UsageError(f"{name} is not for a field that has fields of its own")
        if attribute:
            raise UsageError('to read fields from the JSON in an attribute, add json="$"')
    elif not (sources or "json" in options):
        raise UsageError(
            f"it has no source. Give css, xpath, json, {', '.join(EMBEDDED)}, content, param or request"
        )

    ways = [name for name in ("html", "markdown", "own") if options.get(name)] + ["attr"] * bool(attribute)
    if len(ways) > 1:
        raise UsageError(f"it has both {ways[0]} and {ways[1]}; give one")
    if (ways or kind is Link) and not gives_elements(options):
        raise UsageError(f"{ways[0] if ways else 'Link'} needs an element, from css or xpath")
    if options.get("exists") and (kind is not bool or field.type.many):
        raise UsageError("exists is only for one bool")
    if options.get("required") and "default" in options:
        raise UsageError("it is required and has a default; give one")
    if kind is Link and options.keys() & {"re", "map", "url", "query", "html", "markdown", "download"}:
        raise UsageError("a Link is read as it is. To shape or download its URL, make the field a str")
    if "convert" in options and (options.get("follow") or "download" in options):
        raise UsageError("convert does not go with follow or download. Shape the URL with re, map or url")
    if "download" in options and options.get("follow"):
        raise UsageError("it has both follow and download; give one")
    if "url" in options and "query" in options:
        raise UsageError("it has both url and query; give one")
    if is_url(options) and kind not in (str, Link) and not options.keys() & {"convert", "download"}:
        raise UsageError("a URL is a str or a Link")
