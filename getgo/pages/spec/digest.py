"""A digest of what pages read, so that state and the baseline know when the rules have changed."""

import re
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any

from getgo.frontier.code import texts_in
from getgo.pages.spec.types import FieldSpec, PageSpec


def digest_of_pages(pages: Sequence[tuple[PageSpec, Any]]) -> str:
    """Of checked specs, each with its `handle`. How the pages are fetched makes no difference."""
    facts = [(_page(spec, ()), texts_in(handle)) for spec, handle in pages]
    return blake2b(ascii(facts).encode(), digest_size=8).hexdigest()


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
