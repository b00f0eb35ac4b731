"""A digest of what pages read, so that state and the baseline know when the rules have changed."""

import re
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from types import FunctionType
from typing import Any

from getgo.frontier.code import sources_of, texts_in
from getgo.pages.spec.options import several
from getgo.pages.spec.types import FieldSpec, PageSpec


def digest_of_pages(pages: Sequence[tuple[PageSpec, Any]]) -> str:
    """Of checked specs, each with its `handle`. How the pages are fetched makes no difference."""
    facts = [(_page(spec, ()), texts_in(handle)) for spec, handle in pages]
    return blake2b(ascii(facts).encode(), digest_size=8).hexdigest()


def edition_of_page(spec: PageSpec, above: tuple[Any, ...] = ()) -> object:
    """Every option and default of a checked spec, and the files of the code that it names."""
    fields = [*filter(None, (spec.each, *spec.follow)), *spec.fields]
    for each in fields:
        fields += each.fields or ()
    options = [
        value
        for each in (spec.options, *(one.options for one in fields))
        for given in each.values()
        for value in several(given)
    ]
    models = [each.model for each in fields if each.model and each.model not in above]
    return (
        repr(spec),
        [sources_of(each) for each in (spec.cls, *options) if isinstance(each, type | FunctionType)],
        [edition_of_page(each.__declared__, (*above, each)) for each in models],
    )


def _page(spec: PageSpec, above: tuple[Any, ...]) -> object:
    fields = filter(None, (spec.each, *spec.follow, *spec.fields))
    return spec.name, spec.table, spec.key, spec.options.get("url"), [_field(each, above) for each in fields]


def _field(spec: FieldSpec, above: tuple[Any, ...]) -> object:
    nested: object = [_field(each, above) for each in spec.fields or ()]
    if spec.model and spec.model not in above:
        nested = _page(spec.model.__declared__, (*above, spec.model))
    # A default may be the time of the run.
    options = sorted((name, _plain(value)) for name, value in spec.options.items() if name != "default")
    return spec.name, getattr(spec.type.kind, "__name__", ""), spec.type.many, options, nested


def _plain(value: object) -> object:
    if isinstance(value, re.Pattern):
        return value.pattern
    return sorted(value) if isinstance(value, Mapping) else texts_in(value) if callable(value) else value
