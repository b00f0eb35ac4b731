"""The text that a reader sees."""

from turbohtml import CData, Element, Text

_SOURCE = frozenset({"script", "style"})
UNSEEN = _SOURCE | {"template", "head", "title", "iframe", "noembed", "noframes", "datalist"}
_BLOCKS = frozenset(
    """address article aside blockquote body br button caption center dd details dialog dir div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol
    optgroup option p plaintext pre search section select summary table tbody td text textarea tfoot th thead
    tr ul xmp""".split()  # noqa: SIM905
)
# XML says nothing of layout, so its elements are kept apart unless they have one of these XHTML names.
_INLINE = frozenset({"a", "abbr", "b", "code", "em", "i", "small", "span", "strong", "sub", "sup", "u"})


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
                    edge = " " if (tag not in _INLINE if xml else tag in _BLOCKS) else ""
                    pieces.append(edge)
                    stack.append((iter(child), edge))
                    break
        else:
            pieces.append(gap)
            stack.pop()
    return collapse("".join(pieces))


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
