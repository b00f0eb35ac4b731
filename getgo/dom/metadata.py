"""What a page says of itself in attributes: microdata and OpenGraph.

turbohtml's readers are not used: they miss `content` on a `<span>`, lazy pictures, `product:price:amount`
and every `og:image` but one.
"""

import re
from functools import cache
from typing import Any

from turbohtml import Element

from getgo.dom.document import Document
from getgo.dom.scripts.things import SCHEMA_ORG, Thing, every_thing, own_first
from getgo.dom.scripts.unfolding import Allowance, reading, unfold
from getgo.dom.text import collapse, shown_text

_VALUE_IS_URL = frozenset(
    {"a", "area", "audio", "embed", "iframe", "img", "link", "source", "track", "video"}
)
_VALUE_IN = {"time": "datetime", "data": "value", "meter": "value", "input": "value"}

_PROPERTY = re.compile(r"og:(.+)|((?:article|book|music|product|profile|video):.+)")
_MEDIA = ("image", "video", "audio")
_ADDRESSES = {"url", *_MEDIA, *(f"{kind}_secure_url" for kind in _MEDIA)}
_REPEATING = {*_MEDIA, "locale_alternate", "article_author", "article_tag", "book_author", "book_tag"}
_REPEATING |= {"video_actor", "video_director", "video_writer", "video_tag", "music_song", "music_musician"}


def read_microdata(scope: Element, wanted: str | None, document: Document) -> list[Thing]:
    """The outermost items in `scope`, or every item of the `wanted` type, shaped as JSON-LD is.

    Raises `ExtractError` if `itemref` makes them vast.
    """
    scopes = [scope] * (scope.attr("itemscope") is not None) + scope.select("[itemscope]")
    if not scopes:
        return []
    allowance = Allowance(len(document.source))
    used: set[Element] = set()

    @cache
    def item(element: Element) -> Thing:
        values: dict[str, list[Any]] = {}
        if types := (element.attr("itemtype") or "").split():
            values["@type"] = [SCHEMA_ORG.sub("", each) for each in types]
        if name := element.attr("itemid"):
            values["@id"] = [document.resolve(name) or name]
        ids = (element.attr("itemref") or "").split()
        referred = [document.by_id[name] for name in ids if name in document.by_id]
        for holder in _properties(element, referred, document, allowance):
            used.add(holder)
            value: str | Element = holder
            if holder.attr("itemscope") is None:
                allowance.spend(None, times=len(holder.select("*")))
                value = _value(holder, document)
            for name in dict.fromkeys((holder.attr("itemprop") or "").split()):
                allowance.spend(value)
                values.setdefault(SCHEMA_ORG.sub("", name), []).append(value)
        # Pages often say one thing twice, to the reader and in a <meta>.
        distinct = {name: list(dict.fromkeys(each)) for name, each in values.items()}
        return {name: each[0] if len(each) == 1 else each for name, each in distinct.items()}

    def follow(value: Any) -> Any:
        return item(value) if isinstance(value, Element) else value

    with reading("the microdata", document.name):
        # An item that claims to be a property, but has no owner, is outermost too.
        items = {
            each: unfold(each, follow, allowance)
            for each in sorted(scopes, key=lambda each: bool(each.attr("itemprop")))
            if each not in used
        }
    found = [items[each] for each in scopes if each in items]
    return [thing for thing, _ in own_first(list(every_thing(found, document)), wanted)] if wanted else found


def _properties(item: Element, referred: list[Element], document: Document, work: Allowance) -> list[Element]:
    found, seen, stack = [], {item}, [*item, *referred][::-1]
    while stack:
        work.spend(element := stack.pop())
        if isinstance(element, Element) and element not in seen:
            seen.add(element)
            if element.attr("itemprop"):
                found.append(element)
            if element.attr("itemscope") is None:
                stack += [*element][::-1]
    return sorted(found, key=document.order.__getitem__) if referred else found


def _value(element: Element, document: Document) -> str:
    for name in ("content", _VALUE_IN.get(element.tag)):
        if name and (stated := element.attr(name)) is not None:
            return stated.strip()
    # By the standard a link's value is its URL, but no page means that as a name.
    if element.tag in _VALUE_IS_URL and not (element.tag == "a" and element.attr("itemprop") == "name"):
        hrefs = document.hrefs(element)
    else:
        hrefs = [element.attr("data") or ""] if element.tag == "object" else []
    return (document.resolve(hrefs[0]) or hrefs[0]) if hrefs else shown_text(element, document.xml)


def read_opengraph(scope: Element, document: Document) -> dict[str, Any]:
    """Each property's first value; for one that may repeat, also all its values, under the plural."""
    found: dict[str, Any] = {}
    lists: dict[str, dict[str, None]] = {}
    for meta in scope.iter_elements("meta", include_self=True):
        value = collapse(meta.attr("content") or "")
        names = f"{meta.attr('property') or ''} {meta.attr('name') or ''}".lower().split()
        for known in filter(None, map(_PROPERTY.fullmatch, names if value else ())):
            key = re.sub(r"\W", "_", known[1] or known[2])
            kind, _, detail = key.partition("_")
            if known[1] and kind in _MEDIA:
                key = kind if detail == "url" else key
                # A width or a type describes the picture before it, which must be the first.
                if key not in _REPEATING and len(lists.get(kind, ())) > 1:
                    continue
            read = (document.resolve(value) or value) if key in _ADDRESSES else value
            found.setdefault(key, read)
            if key in _REPEATING:
                lists.setdefault(key, {})[read] = None
    return found | {f"{key}s": list(values) for key, values in lists.items()}
