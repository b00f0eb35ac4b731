"""Rules that keep the content whole, where a choice made box by box would leave holes in it."""

import re
from itertools import takewhile

from getgo.dom.content.head import Head
from getgo.dom.content.layout import HEADINGS, Box
from getgo.dom.content.roles import FURNITURE, ROLES, roles

_MENUS = roles("nav navigation")
_FRAME = _MENUS | roles("footer bottom popup")
_CONTENTS = ROLES["contents"]
# In a manual, an aside is a note and a signature is a function's, unless they are mostly links.
_HARMLESS = roles("side byline related")
_PROSE = HEADINGS | {"p", "pre", "dt", "dd"}
_SUBHEADINGS = HEADINGS - {"h1"}
_MOST_IN_ENTRY = 12
_UNITS = {"table", "pre", "ul", "ol", "dl"}
_NO_MANUAL = re.compile("blogposting|news|product|forum|qapage")
_MANUAL_MAKER = re.compile("(?i)wiki|doc|sphinx|book|doxygen|vitepress|starlight|antora|texi")
_OF_MANUALS = "pre, code, .mw-editsection, .headerlink"
_FOR_SEARCH = ("description", "keywords", "og:title")
_OF_MAGAZINES = roles("comment promo popup review product social byline")


def sum_kept(boxes: list[Box]) -> None:
    """Set each box's `held`."""
    for box in boxes:
        box.held = box.size if box.kept else 0
    for box in reversed(boxes):
        if box.held and box.parent:
            box.parent.held += box.held


def make_whole(boxes: list[Box], texts: list[Box], headline: Box | None, head: Head) -> Box:
    """Take out menus and fill holes. Gives the core: the smallest box with nearly all of the content.

    A table, a list or a block of code is kept whole if much of it is, and so is the core of a manual's page.
    """
    sum_kept(boxes)
    is_manual = _is_manual(boxes, head)
    if is_manual and headline:
        _prefer_main(boxes, headline)
    whole = boxes[0].held
    holders = [box for box in boxes if box.held]
    core = [box for box in holders if box.held >= 0.98 * whole][-1]
    if is_manual and headline:
        around = set(headline.lineage())
        # A section is one of several parts, however small the others are.
        core = next((box for box in core.lineage() if box in around and box.tag != "section"), boxes[0])
    own_styles = {box.first_class for box in holders if box.held * 2 > box.total} - {""}
    # Between a headline and the first paragraph stand tabs and tools.
    opening = takewhile(lambda box: not box.kept or box is headline, texts)
    loose = (box for box in opening if box.tag == "div" and not box.roles & roles("table list caption"))
    tools = {box for box in loose if box.linked * 2 > box.size or box.size < 40}

    def is_furniture(box: Box) -> bool:
        if box.held * 2 > box.total or box.first_class in own_styles:
            return False
        if box.named & FURNITURE & ~_HARMLESS:
            return box.tag not in _PROSE or box.linked > 0
        return box.tag not in _PROSE and box.total_linked * 2 > box.total

    menus, inside, filled = set(), set(), set()
    for box in boxes:
        parent = box.parent
        if not (box.total or box.pictures):
            continue
        if parent in menus or (box.named & (_MENUS | _CONTENTS) and box.held < 0.8 * whole and _is_menu(box)):
            menus.add(box)
            box.kept = False
        elif box is core or (parent in inside and not (box.named & FURNITURE and is_furniture(box))):
            inside.add(box)
            if parent in filled or ((is_manual or box.tag in _UNITS) and box.held > 0.4 * box.total):
                filled.add(box)
                box.kept = box not in tools
    _settle_headings([box for box in texts if box is not headline], inside, filled, whole)
    return core


def _settle_headings(texts: list[Box], inside: set[Box], filled: set[Box], whole: int) -> None:
    """A heading, and code that stands alone, go with what follows them. A heading over nothing goes."""
    is_followed = is_any_after = False
    for box in reversed(texts):
        is_heading = box.tag in _SUBHEADINGS and not box.linked
        if is_followed and box in inside and (is_heading or box.tag == "pre"):
            box.kept = True
        elif box.linked and box.tag in HEADINGS and box in inside and not box.kept:
            # An entry in a list is of little use without its title.
            entry = next((each for each in box.lineage() if each.held), box)
            box.kept = entry.texts <= _MOST_IN_ENTRY and entry.held * 2 > entry.total - box.size
        elif is_heading and not is_any_after and box not in filled and box.held * 10 < whole:
            box.kept = False
        is_followed = box.kept
        is_any_after = is_any_after or box.kept


def _prefer_main(boxes: list[Box], headline: Box) -> None:
    """An index has so little prose that its footer wins. Then the part that is marked as main is believed."""
    around = list(headline.lineage())
    main = next((box for box in around if box.element.matches("main, [role=main]")), None)
    if main and main.held < 0.9 * boxes[0].held:
        inside, outside = {main}, set()
        for box in boxes:
            if box is main or (box.parent in inside and not box.named & FURNITURE):
                inside.add(box)
                box.kept = True
            elif box.parent in outside or (box.named & _FRAME and box not in around):
                outside.add(box)
                box.kept = False
        sum_kept(boxes)


def _is_manual(boxes: list[Box], head: Head) -> bool:
    """True for a page of a manual or a wiki, or any other where all between the menus is content."""
    if _NO_MANUAL.search(head.types):
        return False
    if _MANUAL_MAKER.search(head.meta.get("generator", "")):
        return True
    if "article:published_time" in head.meta:
        return False
    if len(boxes[0].element.select(_OF_MANUALS)) >= 2:
        return True
    is_plain = not head.types.strip() and head.meta.keys().isdisjoint(_FOR_SEARCH)
    return is_plain and not any(box.named & _OF_MAGAZINES for box in boxes if box.total)


def _is_menu(box: Box) -> bool:
    """True for a few words at a time with links among them, and for a table of this page's own contents."""
    is_links = box.total_linked * 2 > box.total
    if box.named & _MENUS:
        return is_links or (box.total_linked > 0 and box.total < 50 * box.texts)
    link = box.element.select_one("a[href]")
    return is_links and link is not None and "#" in (link.attr("href") or "")
