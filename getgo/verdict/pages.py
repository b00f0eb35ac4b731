"""Whether a page is of the kind that it is taken for. The evidence is its structure, and never its words."""

from collections.abc import Iterable
from typing import NamedTuple

from getgo.verdict.census import BARREN, HANDFUL, LINKS_ONLY, MANY_ROWS, ONE_ROW, KindCensus, Look
from getgo.verdict.outline import JSON, Outline

_EVERYWHERE = frozenset(
    {"html", "head", "body", "title", "meta", "link", "style", "script", "div", "span", "p", "a", "h1", "br"}
)
_GAVE = {BARREN: "nothing", LINKS_ONLY: "no row"}
_ASKS = ("input password", "iframe", "canvas", "noscript", "script", "form")


class Observed(NamedTuple):
    """One page as it was read."""

    grade: int
    size: int
    outline: Outline
    entries: int
    """Its rows; or if it has none, its links to other kinds of page."""
    is_twin: bool
    """It gave the same values as another page, which is rare for its kind."""


def objection(page: Observed, kind: KindCensus, grade: int) -> str | None:
    """What sets `page` apart from the kind's pages of `grade`. None if it may well be one of them."""
    look = kind.looks[grade]
    lacking = look.core.keys() - page.outline.keys()
    novel = novelties(page, kind)
    has_less = page.grade < grade and not (grade == MANY_ROWS and page.grade >= ONE_ROW)
    if not (has_less or page.is_twin):
        if page.size < look.smallest / 2 and _is_unframed(look, lacking):
            return "it is far smaller, and lacks the site's frame"
        return None
    gave = "the same values as another page" if page.is_twin else _GAVE.get(page.grade, "fewer values")
    if any(part.startswith(JSON) for part in look.core):
        news = sorted(part for part in novel if page.outline[part].text)
        return (
            f"it gave {gave}, and has {_list(news)} in place of {_list(lacking)}"
            if news and lacking
            else None
        )
    tags, new_tags = _tags(page.outline), _tags(page.outline) - _tags(look.seen)
    if not tags and _tags(look.core) & {"html", "body"}:
        return "it is blank" if page.size < 20 else "it is no HTML"
    if _is_unframed(look, lacking):
        return f"it gave {gave}, and lacks the site's frame"
    # A search that found nothing may well offer another.
    asking = _ASKS[:1] if "input search" in new_tags else _ASKS
    asks = [tag for tag in asking if tag in new_tags & _tags(novel) and lacking]
    # With a few pages of one row to go by, these may be lists of one.
    if grade in (LINKS_ONLY, MANY_ROWS) or (page.grade < ONE_ROW and look.pages <= HANDFUL):
        change = f"has a new {_list(asks[:1])}" if asks else _renamed_rows(page, look, lacking, novel)
    else:
        change = _lost_content(page, look, lacking, bool(asks), bool(novel))
    return change and f"it gave {gave}, and {change}"


def unread_entries(page: Observed, kind: KindCensus) -> str | None:
    """A short list has fewer of every part. This one has all but the outermost, which has a new name."""
    look = kind.looks[kind.usual]
    times = [page.outline[part].times if part in page.outline else 0 for part in look.per_entry]
    if len(times) < 2 or not page.entries or times[0] != page.entries or len(set(times[1:])) > 1:
        return None
    outer, unread = look.per_entry[0], times[1] - page.entries
    new = {part for part in novelties(page, kind) if _tags([part]) == _tags([outer])}
    if 0 < unread <= sum(page.outline[part].times for part in new):
        return f"{unread} of its {times[1]} entries were not read, and it has {_list(new)} beside {outer}"
    return None


def novelties(page: Observed, kind: KindCensus) -> set[str]:
    """The parts of `page` that no page of the kind was seen to have."""
    return set(page.outline).difference(*(each.seen for each in kind.looks.values()))


def is_foreign(outline: Outline, kind: KindCensus) -> bool:
    """It has none of the parts that mark the kind's pages: their classes, or else their rarer tags."""
    seen = {part for look in kind.looks.values() for part in look.seen} - _EVERYWHERE
    classed = {part for part in seen if "." in part}
    marks = classed if len(classed) >= 3 else seen
    return len(marks) >= 2 and marks.isdisjoint(outline)


def _tags(parts: Iterable[str]) -> set[str]:
    return {part.partition(".")[0] for part in parts}


def _is_unframed(look: Look, lacking: set[str]) -> bool:
    frame = {
        part for part, mark in look.core.items() if mark.times == 1 and not look.varies(part)
    } - _EVERYWHERE
    return len(frame) >= 3 and len(frame & lacking) >= 0.8 * len(frame)


def _renamed_rows(page: Observed, look: Look, lacking: set[str], novel: set[str]) -> str | None:
    """An honestly empty list has lost its rows. This one has them, under other names."""
    lost = {part for part in lacking if look.core[part].times > 1}
    new = {part for part in novel if page.outline[part].times > 1}
    repeated = [part for part, mark in look.core.items() if mark.times > 1 and look.varies(part)]
    kept = [part for part in repeated if part in page.outline and page.outline[part].times > 1]
    if lost and new and (2 * len(kept) > len(repeated) or look.spans(page.size)):
        return f"has {_list(new)} in place of {_list(lost)}"
    return None


def _lost_content(page: Observed, look: Look, lacking: set[str], asks: bool, is_novel: bool) -> str | None:
    """A page that has lost a value lacks a part or two. A wall lacks most of those that hold its values."""
    content = set(filter(look.varies, look.core)) - {"title"}
    lost, named = content & lacking, content - lacking - _EVERYWHERE
    if (
        (
            len(lost) > 1
            and 2 * len(lost) > len(content)
            and 4 * len(named) <= len(content)
            and (is_novel or lacking > lost)
        )
        or (asks and lost and 2 * len(lost) >= len(content))
        or (page.is_twin and lacking and (is_novel or lost))
    ):
        return f"lacks {_list(lost or lacking)}"
    return None


def _list(parts: set[str] | list[str]) -> str:
    """A few of them, those with classes first."""
    names = [
        part.removeprefix(JSON).partition(": ")[0] or "a list"
        for part in sorted(parts, key=lambda part: ("." not in part, part))
    ]
    return ", ".join(names[:3]) + ", ..." * (len(names) > 3)
