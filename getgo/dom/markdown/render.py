"""An element as Markdown."""

import re
from copy import deepcopy

from turbohtml import Element, Markdown, Text

from getgo.dom.document import Document
from getgo.dom.markdown.code import label_code, tidy_code
from getgo.dom.markdown.emphasis import mark_emphasis, note_emphasis
from getgo.dom.markdown.formulas import FORMULAS, show_formulas, write_formulas, write_small_print
from getgo.dom.markdown.links import settle_links
from getgo.dom.markdown.pipes import fit_tables
from getgo.dom.pictures import picture_href, twin_of
from getgo.dom.text import BLOCKS, UNSEEN, is_hidden

_OPTIONS = Markdown(tables=Markdown.Tables(cell_blocks="text"))
_NO_PROSE = ", ".join([*UNSEEN, "svg, rp, video > :not(a), .mw-editsection, pre button"])
_PICTURES = ("img", "amp-img")
_TABLES = ("table", "thead", "tbody", "tfoot", "tr")
_SPACED = {"button", "option", "label", "textarea"}
_UNKNOWN_BLOCKS = {"center", "legend", "hgroup", "search", "dialog"}
_OPTIONAL = {*_PICTURES, *_TABLES, *_SPACED, *_UNKNOWN_BLOCKS, "pre", "dt", "sup", "sub", "br", "noscript"}
_FLOWING = {"p", "div", "blockquote", "li", "dd", "section", "article", "main", "body"}
_ANY_BLOCK = ", ".join(BLOCKS - {"br", "button"})
_NUMBERED = re.compile(r"&#(?:160|5760|819[2-9]|820[0-2]|8239|8287|12288);")
_WIDE_SPACES = re.compile(r" ?[^\S \t]\s*+(?=\S)")
# Here a plain space would indent the line.
_LINE_START = re.compile(r"[\s>]*(?:(?:[-+*]|\d+[.)])\s+)*\s*")
_NO_LINE = "\ufdd6"
_LONGEST_LABEL = 200


def to_markdown(element: Element, document: Document) -> str:
    """GitHub-flavoured Markdown of what a reader sees, with links and pictures made absolute."""
    # The copy gets a parent, so that the element itself is rewritten too. The parent joins the copy's tree
    # first, since whatever moves between trees is copied again.
    (copy := deepcopy(element)).append(holder := Element("div"))
    holder.extract()
    holder.append(copy)
    # Each step is a walk through the whole tree, and one walk tells which of them have nothing to do.
    tags = {each.tag for each in holder.iter_elements(_OPTIONAL)}
    # These two look around the element, and so need the original.
    if "pre" in tags:
        label_code(element, copy)
    if not tags.isdisjoint(_PICTURES):
        _show_pictures(element, copy, document, "noscript" in tags)
    formulas = write_formulas(holder) if holder.select_one(FORMULAS) else []
    holder.remove(_NO_PROSE)
    _drop_hidden(holder, copy)
    settle_links(holder, document)
    if not tags.isdisjoint(("pre", "dt", "tr")) or copy.tag == "td":
        tidy_code(holder)
    if "sup" in tags or "sub" in tags:
        write_small_print(holder)
    if not tags.isdisjoint(_TABLES):
        fit_tables(holder)
    for each in list(holder.iter_elements(odd)) if (odd := tags & (_SPACED | _UNKNOWN_BLOCKS)) else ():
        if each.tag in _SPACED:
            each.append(Text(" "))
        else:
            each.tag = "div"
    if "br" in tags:
        _end_paragraphs(holder)
    note_emphasis(holder)
    markdown = holder.to_markdown(_OPTIONS)
    # Where the page itself shows the characters "&#", as in code about HTML, they cannot be told from ours.
    if "&#" in markdown and "&#" not in holder.text:
        markdown = _plain_spaces(markdown)
    return show_formulas(mark_emphasis(markdown), formulas)


def _end_paragraphs(holder: Element) -> None:
    """A `<br>` on an empty line would be a lone backslash. It is meant as the end of a paragraph."""
    for line_break in holder.select("br"):
        before = line_break.previous_sibling
        if type(before) is Text and before.data.isspace():
            before = before.previous_sibling
        if isinstance(parent := line_break.parent, Element) and parent.tag in _FLOWING:
            is_first = before is None or (type(before) is Element and before.tag in BLOCKS)
            if is_first and not line_break.closest("pre, td, th, a"):
                line_break.tag = "p"
                if type(before) is Element and before.tag == "br":
                    before.extract()


def _plain_spaces(markdown: str) -> str:
    """turbohtml writes a wide or no-break space as a number. Within a line, a plain one reads better."""
    lines = markdown.split("\n")
    for number, line in enumerate(lines):
        if "&#" in line:
            line = line.replace("&#160;", "\xa0")
            start = _LINE_START.match(line := _NUMBERED.sub(lambda found: chr(int(found[0][2:-1])), line))
            cut = start.end() if start else 0
            lines[number] = line[:cut] + _WIDE_SPACES.sub(" ", line[cut:]) if line.strip() else _NO_LINE
    return "\n".join(lines).replace(f"{_NO_LINE}\n\n", "").replace(_NO_LINE, "").strip("\n")


def _show_pictures(element: Element, copy: Element, document: Document, has_twins: bool) -> None:
    pictures = dict(
        zip(
            element.iter_elements(_PICTURES, include_self=True),
            list(copy.iter_elements(_PICTURES, include_self=True)),
            strict=True,
        )
    )
    twins = (
        {_repeat_of(each) for each in pictures} if has_twins and element.select_one("noscript img") else ()
    )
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
