"""The text that a reader sees."""

import re

from turbohtml import CData, Element, Text

_SOURCE = frozenset({"script", "style"})
UNSEEN = _SOURCE | {"template", "head", "title", "iframe", "noembed", "noframes", "datalist"}
BLOCKS = frozenset(
    """address article aside blockquote body br button caption center dd details dialog dir div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol
    optgroup option p plaintext pre search section select summary table tbody td text textarea tfoot th thead
    tr ul xmp""".split()  # noqa: SIM905
)
# XML says nothing of layout, so its elements are kept apart unless they have one of these XHTML names.
_INLINE = frozenset({"a", "abbr", "b", "code", "em", "i", "small", "span", "strong", "sub", "sup", "u"})
_HIDING = re.compile(r"(?i)(?:^|;)\s*+(?:display\s*+:\s*+none|visibility\s*+:\s*+(?:hidden|collapse))")
_SIGNED_NUMBER = re.compile(r"[-+−–]?[0-9]+")
SMALL_DIGITS = {
    "sup": str.maketrans("0123456789+-−–=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾"),
    "sub": str.maketrans("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎"),
}


def visible_text(element: Element, xml: bool) -> str:
    """The text in `element`, white space collapsed and blocks kept apart. A script gives its source."""
    if not xml and element.tag in _SOURCE:
        return element.text.strip()
    if len(element) == 1 and type(only := element[0]) is Text:
        return collapse(only.data)
    pieces = []
    # A stack, since XML may nest deeper than Python recurses.
    stack = [(iter(element), "")]
    while stack:
        children, gap = stack[-1]
        for child in children:
            if type(child) is Text or type(child) is CData:
                pieces.append(child.data)
            elif type(child) is Element:
                tag = child.tag
                if xml or tag not in UNSEEN:
                    edge = gap_around(tag, xml)
                    pieces.append(edge)
                    stack.append((iter(child), edge))
                    break
        else:
            pieces.append(gap)
            stack.pop()
    return collapse("".join(pieces))


def shown_text(element: Element, xml: bool) -> str:
    """As `visible_text`, for a cell or a property that holds one value.

    What the markup hides is left out, digits that are set apart stay apart, and an icon gives its label.
    """
    if xml or element.tag in _SOURCE or element.select_one("*") is None:
        return visible_text(element, xml)
    pieces, inside = [" "], []
    stack = [(iter(element), "")]
    while stack:
        children, gap = stack[-1]
        for child in children:
            if type(child) is Text:
                pieces.append(child.data or pieces.pop())
            elif type(child) is Element and child.tag not in UNSEEN and not is_hidden(child):
                inside.append(child)
                edge = " " if child.tag in BLOCKS else ""
                if pieces[-1][-1].isdigit():
                    if child.tag in SMALL_DIGITS and _SIGNED_NUMBER.fullmatch(small := child.text.strip()):
                        pieces.append(small.translate(SMALL_DIGITS[child.tag]))
                        continue
                    if type(child.previous_sibling) is Element and child.text[:1].isdigit():
                        pieces.append(" ")
                pieces += edge
                stack.append((iter(child), edge))
                break
        else:
            pieces += gap
            stack.pop()
    return collapse("".join(pieces)) or _labels(inside)


def gap_around(tag: str, xml: bool) -> str:
    """A space if an element of this name sets its text apart from its neighbours', and otherwise ""."""
    return " " if (tag not in _INLINE if xml else tag in BLOCKS) else ""


def is_hidden(element: Element) -> bool:
    """True if the element's own attributes hide it. MediaWiki hides its sort keys by their class."""
    style = element.attr("style")
    return bool(
        element.attr("hidden") is not None
        or (style and _HIDING.search(style))
        or element.has_class("sortkey")
    )


def _labels(elements: list[Element]) -> str:
    for name in ("alt", "aria-label", "title"):
        if labels := collapse(" ".join(dict.fromkeys(each.attr(name) or "" for each in elements))):
            return labels
    titles = (each.select_one("title") for each in elements if each.tag == "svg")
    return next((collapse(title.text) for title in titles if title), "")


def own_text(element: Element) -> str:
    """The text directly in `element`. Words on either side of a child element are kept apart."""
    return collapse(
        "".join(
            child.data if isinstance(child, Text | CData) else " " if isinstance(child, Element) else ""
            for child in element
        )
    )


def collapse(text: str) -> str:
    """`text` with each run of white space as one space, and none at its ends."""
    return " ".join(text.split())
