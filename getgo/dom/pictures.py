"""Where a picture really is, when the page leaves it to a script to load."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from turbohtml import Element, Text

EMBEDS = frozenset({"img", "amp-img", "picture", "source", "iframe", "video", "audio"})

# Lazy loaders copy these over `src` or `srcset`, whatever is there.
_LAZY = re.compile(
    r"data-(?:src|srcset|original|original-set|echo|actualsrc|cfsrc)|[\w-]*(?:lazy|delay|defer)[\w-]*"
    r"|data-[\w-]*original-src(?:set)?"
)
# These name the picture too, but are believed only when `src` does not.
_SPARE = re.compile(r"data-.*(?:src|url|im(?:g|age)|file|orig|hires|retina|full|large).*")
_NOT_THE_PICTURE = re.compile(
    "error|fallback|default|placeholder|blur|lqip|lowsrc|hover|link|title|desc|sizes|type"
)
_BACKGROUNDS = (
    "data-src",
    "data-bg",
    "data-background",
    "data-background-image",
    "data-bg-src",
    "data-original",
)
_NO_FILE = ("data:", "about:", "blob:", "javascript:", "#", "//:0")
_BLANK_FILE = re.compile(
    r"""(?x) (?<![a-z0-9])(?:blank|spacer|pixel|transparent|trans|clear|cleardot|empty|loading|loader
        |spinner|lazy|lazyload|dummy|1x1|1px|gr[ae]y|lqip) (?:[-_.][\w-]{0,12})?
        \.(?:gif|png|svg|jpe?g|webp)(?:\?|\Z)"""
)
_ADDRESS = re.compile(r"(?i)(?!data:)(?=.*(?:/|\?|\.[a-z]{3,4}\Z))[^{}<>\"\n]+")
_CANDIDATE = re.compile(r"[\s,]*+(\S*[^\s,])(?:,+|\s*+([^,]*+))")
_MOST_NEIGHBOURS = 30
_LONGEST_NAME = 60
_DESCRIPTOR = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})[wx]")


def picture_href(element: Element) -> str | None:
    """The address that one of `EMBEDS` shows once scripts have run, as written; None if it has none."""
    if element.tag == "picture" and (inner := element.select_one("img") or element.select_one("source")):
        element = inner
    # Most pictures are plain, and the search below costs several times this.
    if element.tag == "img" and not _among(tuple(element.attrs), _LAZY) and not element.closest("picture"):
        src = (element.attr("src") or "").strip()
        if not _is_placeholder(src) and "lazy" not in (element.attr("class") or ""):
            return src
    return next(_addresses(element), element.attr("src"))


def background_href(element: Element) -> str | None:
    """The picture that a script is to put behind any element."""
    return next(filter(_ADDRESS.fullmatch, (element.attr(name) or "" for name in _BACKGROUNDS)), None)


def twin_of(image: Element) -> Element | None:
    """The copy of `image` in a `<noscript>` beside it, or beside its wrapper."""
    parent = image.parent
    for start in (image, parent) if isinstance(parent, Element) and _is_wrapper(parent, image) else (image,):
        # A <noscript> between two pictures is on the side where the first one is, unless alt texts tell.
        for side, is_after in ((_beside(start, True), True), (_beside(start, False), False)):
            twin = side.select_one("img") if side is not None and side.tag == "noscript" else None
            if twin is not None and twin.attr("width") not in ("0", "1"):
                alts = image.attr("alt"), twin.attr("alt")
                if alts[0] == alts[1] if all(alts) else _is_twins_side(twin, is_after):
                    return twin
    return None


def _addresses(element: Element) -> Iterator[str]:
    """The real addresses, the most trusted first."""
    src = (element.attr("src") or "").strip()
    lazy = list(_stated(element, _LAZY))
    yield from (each for each in lazy if not _is_placeholder(each))
    is_real = not _is_placeholder(src)
    # Any file may be a placeholder, and then only a class or a lazy <source> gives it away.
    sources = _sources(element)
    yield from (each for source in sources for each in _stated(source, _LAZY))
    if is_real and "lazy" not in (element.attr("class") or ""):
        yield src
    twin = twin_of(element) if element.tag == "img" else None
    if twin is not None and (href := twin.attr("src") or _largest(twin.attr("srcset") or "")):
        yield href
    if is_real:
        yield src
    offered = (_largest(each.attr("srcset") or "") or each.attr("src") or "" for each in (element, *sources))
    yield from (each for each in offered if not _is_placeholder(each))
    yield from lazy
    if not src and (href := _largest(element.attr("srcset") or "")):
        yield href
    if element.tag in ("img", "amp-img"):
        yield from _stated(element, _SPARE)


def _is_placeholder(href: str) -> bool:
    href = href.lower()
    if not href or href.startswith(_NO_FILE) or "placeholder" in href:
        return True
    # Such a name is short, and ends the path or the query.
    return bool(_BLANK_FILE.search(href, len(href.partition("?")[0]) - 30))


def _stated(element: Element, names: re.Pattern[str]) -> Iterator[str]:
    """The addresses in the attributes with such names: single ones before sets."""
    for name in _among(tuple(element.attrs), names):
        value = (element.attr(name) or "").strip()
        if "{width}" in value and (widths := re.findall("[0-9]+", element.attr("data-widths") or "")):
            value = value.replace("{width}", widths[-1])
        href = _largest(value) if name.endswith("set") else value
        if _ADDRESS.fullmatch(href):
            yield href


@lru_cache(maxsize=512)
def _among(attributes: tuple[str, ...], names: re.Pattern[str]) -> list[str]:
    short = (name for name in attributes if len(name) <= _LONGEST_NAME)
    found = (name for name in short if names.fullmatch(name) and not _NOT_THE_PICTURE.search(name))
    return sorted(found, key=lambda name: (name.endswith("set"), len(name)))


def _largest(srcset: str) -> str:
    """The widest or densest candidate. A URL may hold commas, so the list is not split at them."""
    best, place = (0.0, ""), 0
    while candidate := _CANDIDATE.match(srcset, place):
        place = candidate.end()
        size = _DESCRIPTOR.match(candidate[2] or "1x")
        if size and float(size[1]) > best[0] and not candidate[1].startswith("data:"):
            best = (float(size[1]), candidate[1])
    return best[1]


def _sources(element: Element) -> list[Element]:
    """The `<source>` elements that stand in for `element`, those for every screen first."""
    sources = []
    if element.tag in ("video", "audio"):
        sources = element.select("source")
    elif element.tag == "img" and (picture := element.closest("picture")):
        sources = list(islice(picture.iter_elements("source"), _MOST_NEIGHBOURS))
    return sorted(sources, key=lambda source: source.attr("media") is not None)


def _beside(element: Element, forward: bool) -> Element | None:
    """The next or previous element, if no words come between."""
    node = element.next_sibling if forward else element.previous_sibling
    while node is not None and not isinstance(node, Element):
        if isinstance(node, Text) and node.data.strip():
            return None
        node = node.next_sibling if forward else node.previous_sibling
    return node


def _is_wrapper(parent: Element, image: Element) -> bool:
    return parent.tag == "picture" or (_beside(image, True) is None and _beside(image, False) is None)


def _is_twins_side(twin: Element, is_after: bool) -> bool:
    noscript = twin.closest("noscript") or twin
    other = _beside(noscript, is_after)
    if (
        other is None
        or other.tag not in ("img", "picture")
        or not isinstance(row := noscript.parent, Element)
    ):
        return True
    first = next((each for each in islice(row.iter_elements(), _MOST_NEIGHBOURS) if each.tag == "img"), None)
    return is_after == (first is None or first.closest("noscript") is None)
