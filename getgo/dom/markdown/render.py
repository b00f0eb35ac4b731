"""An element as Markdown."""

from copy import deepcopy

from turbohtml import Element, Markdown, Text

from getgo.dom.document import Document
from getgo.dom.markdown.code import label_code, tidy_code
from getgo.dom.markdown.emphasis import mark_emphasis, note_emphasis
from getgo.dom.markdown.formulas import show_formulas, write_formulas, write_small_print
from getgo.dom.markdown.links import settle_links
from getgo.dom.markdown.pipes import fit_tables
from getgo.dom.pictures import picture_href, twin_of
from getgo.dom.text import BLOCKS, UNSEEN, is_hidden

_OPTIONS = Markdown(tables=Markdown.Tables(cell_blocks="text"))
_NO_PROSE = UNSEEN | {"svg", "rp"}
_CONTROLS = "video > :not(a), .mw-editsection, pre button"
_SPACED = {"button", "option", "label", "textarea"}
_UNKNOWN_BLOCKS = {"center", "legend", "hgroup", "search", "dialog"}
_ANY_BLOCK = ", ".join(BLOCKS - {"br", "button"})
_LONGEST_LABEL = 200


def to_markdown(element: Element, document: Document) -> str:
    """GitHub-flavoured Markdown of what a reader sees, with links and pictures made absolute."""
    # The copy gets a parent, so that the element itself is rewritten too. The parent joins the copy's tree
    # first, since whatever moves between trees is copied again.
    (copy := deepcopy(element)).append(holder := Element("div"))
    holder.extract()
    holder.append(copy)
    # These two look around the element, and so need the original.
    label_code(element, copy)
    _show_pictures(element, copy, document)
    formulas = write_formulas(holder)
    for unseen in list(holder.iter_elements(_NO_PROSE)):
        unseen.extract()
    holder.remove(_CONTROLS)
    _drop_hidden(holder, copy)
    settle_links(holder, document)
    tidy_code(holder)
    write_small_print(holder)
    fit_tables(holder)
    for each in list(holder.iter_elements(_SPACED | _UNKNOWN_BLOCKS)):
        if each.tag in _SPACED:
            each.append(Text(" "))
        else:
            each.tag = "div"
    note_emphasis(holder)
    return show_formulas(mark_emphasis(holder.to_markdown(_OPTIONS)), formulas)


def _show_pictures(element: Element, copy: Element, document: Document) -> None:
    tags = ("img", "amp-img")
    pictures = dict(
        zip(
            element.iter_elements(tags, include_self=True),
            list(copy.iter_elements(tags, include_self=True)),
            strict=True,
        )
    )
    twins = {_repeat_of(each) for each in pictures} if element.select_one("noscript img") else set()
    for original, picture in pictures.items():
        href = (picture_href(original) or "").strip()
        is_speck = original.attr("width") in ("0", "1") and original.attr("height") in ("0", "1")
        if original in twins or (is_speck and href == original.attr("src")):
            picture.extract()
        elif not href or href.startswith("data:"):
            picture.replace_with(Text(original.attr("alt") or ""))
        else:
            stated = {"src": document.resolve(href) or href, "alt": original.attr("alt") or ""}
            # One with an address of its own may still be hidden until it has loaded.
            picture.replace_with(Element("img", stated))


def _repeat_of(picture: Element) -> Element | None:
    """Its twin in a `<noscript>`, unless nothing but their places says that they are one picture."""
    twin, src = twin_of(picture), picture.attr("src")
    if twin is None or picture_href(picture) != src or twin.attr("src") == src:
        return twin
    return twin if twin.attr("alt") and picture.attr("alt") else None


def _drop_hidden(holder: Element, top: Element) -> None:
    """Sort keys and labels go. A hidden block stays: it is a tab or an answer, one click away."""
    for element in holder.select("[hidden], [style*=none i], [style*=hidden i], .sortkey"):
        if element != top and is_hidden(element) and element.tag not in ("td", "th", "tr", "tbody"):
            parent = element.parent
            is_inline = element.tag not in BLOCKS or (
                isinstance(parent, Element) and parent.tag in ("td", "th")
            )
            if is_inline and element.select_one(_ANY_BLOCK) is None and len(element.text) < _LONGEST_LABEL:
                element.extract()
