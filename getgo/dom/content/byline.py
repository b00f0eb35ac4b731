"""Who wrote the content and when: what the page tells machines, or else what stands near the headline."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from html import escape, unescape
from itertools import islice
from typing import Any

from turbohtml import Element
from turbohtml.extract import DateExtraction, dates

from getgo.dom.content.choose import Choice
from getgo.dom.content.layout import Box
from getgo.dom.content.roles import ROLES, roles
from getgo.dom.scripts.things import Thing, types_of
from getgo.dom.text import collapse, visible_text

_ELSEWHERE = roles("nav navigation side popup related review form")
_FOOTERS = roles("footer bottom")
# The author and date of these are not the page's.
_REMARKS = {"Review", "Comment", "Answer", "ImageObject", "Rating", "WebSite"}
_AUTHOR_METAS = (
    "author article:author citation_author dc.creator dcterms.creator parsely-author sailthru.author byl"
)
_AUTHORS = """[rel~=author], [itemprop~=author], [class*=author i], [class*=byline i], [class*=username i],
    a[href*='/author/'], a[href*='/authors/']"""
_BY = (
    r"(?:(?:written|posted|published|article|story|words)\s)?(?:by|von|par|por|door)\b:?"
    r"|(?:authors?|autor|作者|文)\s?[:：/]"
)
_CREDIT = re.compile(rf"(?i)(?:^|[|•·,\d日]\s?)(?:{_BY})\s?(.+)")
_BEFORE_NAME = re.compile(rf"(?i)^(?:{_BY}|author\b)\s?")
_AFTER_NAME = re.compile(
    r"(?i)\s?[|•·]|\s[-–—/]\s"
    r"|,?\s(?:(?:on|am|in|last|updated|published|posted|reviewed)\b(?!$)"
    r"|\d|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\.? \d)"
)
_NO_NAME = re.compile(
    r"(?i)https?:|www\.|@\w+\.|^\W*\d*\W*$|^(?:the |about (?:the )?)?authors?$|^by$|^(?-i:[A-Z]{1,2})$"
)
_LONGEST_NAME = 70

_DATE_META = re.compile(r"publish|pub_?-?date|creat|issued|^(?:dc\.|dcterms\.|citation_|sailthru\.)?date$")
_DATE_IN_URL = re.compile(r"/((?:19|20)\d\d)[/-](\d\d?)[/-](\d\d?)(?!\d)")
_DATE_IN_SCRIPT = re.compile(
    r"""ublish(?:ed)?(?:_?[aA]t|_?[dD]ate|_?[tT]ime)?\\?["']\s?:\s?\\?["'](\d{4}-\d\d-\d\d)"""
)
_DATELINE = re.compile(r"(?i)(?:(?:page|last|first|originally) )*(?:updated|published|posted|modified)\b")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d[./]\d\d?[./]\d\d\b")
_CJK_DATE = re.compile(r"(\d{4})\s?[年년]\s?(\d\d?)\s?[月월]\s?(\d\d?)\s?[日일]?")
_ISO_DATE = re.compile(r"((?:19|20)\d\d)[-/](\d\d?)[-/](\d\d?)(?!\d)")
_SLASHED_DATE = re.compile(r"(?<!\d)(\d\d?)[-/](\d\d?)[-/]((?:19|20)\d\d)(?!\d)")
_DAY_LINE = re.compile(r"(?:\d\d?\w*\.? \w+\.?|\w+\.? \d\d?\w*),? (?:19|20)\d\d")
_PUBLISHED = DateExtraction(original=True)
_LONGEST_BYLINE = 160
_MOST_CANDIDATES = 40


def find_author(choice: Choice) -> str | None:
    """The first candidate that reads as a name, the most trusted first."""
    return next(filter(None, map(_name_in, _authors(choice))), None)


def find_date(choice: Choice) -> str | None:
    """The day of publication, or failing that of the last change."""
    declared = choice.boxes[0].element.closest("[lang]")
    is_american = declared is not None and (declared.attr("lang") or "").lower() == "en-us"
    return next(filter(None, (_day_in(each, is_american) for each in _days(choice))), None)


def _authors(choice: Choice) -> Iterator[str]:
    head = choice.head
    names = {
        each["@id"]: each["name"]
        for each in head.things
        if isinstance(each.get("@id"), str) and "name" in each
    }
    for thing in _works(head.things):
        people = _listed(thing.get("author"))
        people = [
            each.get("name") or names.get(str(each.get("@id"))) if isinstance(each, dict) else each
            for each in people
        ]
        yield ", ".join(dict.fromkeys(unescape(each) for each in people if isinstance(each, str)))
    yield from (head.meta.get(name, "") for name in _AUTHOR_METAS.split())
    for element in _marked(choice, _AUTHORS):
        inner = element.select_one("[itemprop=name], [class*=name i], a:not(:has(img))") or element
        yield inner.attr("content") or visible_text(inner, False)
    yield from (
        found[1]
        for box in _near_headline(choice)
        if (found := _CREDIT.search(box.text)) and not found[1][0].islower()
    )


def _days(choice: Choice) -> Iterator[str]:
    head = choice.head
    for thing in _works(head.things):
        yield str(thing.get("datePublished") or thing.get("dateCreated") or "")
    yield from (content for name, content in head.meta.items() if _DATE_META.search(name))
    for element in _marked(choice, "[itemprop~=datePublished], time, relative-time"):
        yield element.attr("datetime") or element.attr("content") or element.attr("title") or element.text
    if found := _DATE_IN_URL.search(head.url):
        yield "-".join(found.groups())
    near = [box.text for box in _near_headline(choice)]
    yield from sorted(near, key=lambda text: "published" not in text.lower())
    yield from (found[1] for script in head.scripts if (found := _DATE_IN_SCRIPT.search(script)))
    yield from (str(thing.get("dateModified", "")) for thing in _works(head.things))
    yield from (content for name, content in head.meta.items() if "modified" in name or "updated" in name)
    yield from (
        box.text
        for box in choice.texts
        if ((box.roles | box.lead) & ROLES["byline"] or _DATELINE.match(box.text)) and _is_byline(box)
    )
    # Failing all else, a line that is only a date is believed if the page has no other such.
    lines = {
        box.text
        for box in choice.texts
        if box.size < 25 and _DAY_LINE.fullmatch(box.text) and _is_byline(box)
    }
    if len(lines) == 1:
        yield from lines


def _works(things: list[Thing]) -> Iterator[Thing]:
    return (thing for thing in things if _REMARKS.isdisjoint(types_of(thing)))


def _marked(choice: Choice, selector: str) -> Iterator[Element]:
    """The first matches that are not in the page's furniture, and have no other match inside them."""
    boxes: dict[object, Box] = {box.element: box for box in choice.boxes}
    for element in choice.boxes[0].element.select(selector)[:_MOST_CANDIDATES]:
        box = next(boxes[each] for each in (element, *element.ancestors) if each in boxes)
        is_remark = box.roles & ROLES["comment"] and not any(each.held for each in islice(box.lineage(), 4))
        if not (_is_elsewhere(box) or is_remark or element.select_one(selector)):
            yield element


def _near_headline(choice: Choice) -> list[Box]:
    texts = choice.texts
    top = (
        texts.index(choice.headline)
        if choice.headline
        else next((at for at, box in enumerate(texts) if box.kept), 0)
    )
    return [
        box
        for box in (*texts[top : top + 20], *texts[max(top - 3, 0) : top])
        if _is_byline(box) and box is not choice.headline
    ]


def _is_byline(box: Box) -> bool:
    is_sentence = box.size > 60 and box.text.endswith((".", "。"))
    is_data = box.tag in ("pre", "dt") or (box.tag == "td" and box.kept)
    if box.size >= _LONGEST_BYLINE or is_sentence or is_data or _is_elsewhere(box):
        return False
    return box.element.select_one("code") is None


def _is_elsewhere(box: Box) -> bool:
    """An article's own footer may hold its byline."""
    return bool(box.roles & _ELSEWHERE or (box.roles & _FOOTERS and not box.roles & ROLES["article"]))


def _name_in(text: str) -> str | None:
    if "//" in text:
        return None
    name = _AFTER_NAME.split(_BEFORE_NAME.sub("", collapse(text[:300])), maxsplit=1)[0].strip(" ,:")
    return None if len(name) > _LONGEST_NAME or _NO_NAME.search(name) else name


def _day_in(text: str, is_american: bool) -> str | None:
    """`03/04/2024` is in March only on an American page."""
    text = _CJK_DATE.sub(r"\1-\2-\3 ", text[:_LONGEST_BYLINE])
    if found := _SLASHED_DATE.search(text):
        month, day_of_month, year = map(int, found.groups())
        if day_of_month > 12 or (is_american and month <= 12):
            text = text.replace(found[0], f"{year}-{month}-{day_of_month}")
    if found := _ISO_DATE.search(text):
        with suppress(ValueError):
            return date(*map(int, found.groups())).isoformat()
    day = dates(f"<time>{escape(text)}</time>", _PUBLISHED) if _YEAR.search(text) else None
    return day.date if day else None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
