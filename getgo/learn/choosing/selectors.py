"""The ways in which a selector could name a value of a record. All of learning and mending draws on these."""

from __future__ import annotations

import re
from collections.abc import Iterator

from getgo.dom.node import Node
from getgo.learn.finding.elements import LINE, read
from getgo.learn.finding.routes import REACH, followers
from getgo.learn.labels import LINES, as_label, caption, inner_caption, is_content, label_before, stem
from getgo.learn.names import (
    BARE,
    GOOD,
    POSITION,
    WEAK,
    Selector,
    best_name,
    chosen_mark,
    css_string,
    position,
    simple_selectors,
    tag_of,
    with_text,
)
from getgo.learn.texts import has_digit
from getgo.learn.tree import has_link, lineage, place_of_type, previous

_LABELLED = GOOD + 0.5
_MAY_LABEL = ("td", "th", "h2", "h3", "h4", "h5", "h6", "b", "strong")
_LINK_KIND = re.compile(r"(?:tel|mailto):|/[A-Za-z_-]{3,20}/(?=.)")


def selectors(node: Node, record: Node) -> Iterator[Selector]:
    """CSS that may lead from `record` to `node`, which is in it or in one of its followers."""
    if record in lineage(node):
        yield from _inside(node, record)
        return
    member = lineage(node, record.parent)[-1]
    inner = [Selector("", 0)]
    if member != node:
        inner = [Selector(f" {css}", cost) for css, cost in _inside(node, member)]
    later = followers(record)
    exact = "".join(f"+ {best_name(each).css} " for each in later[: later.index(member)])
    gap = f"+ :not({best_name(record).css}) "
    for name in simple_selectors(member)[:3]:
        for rest in inner:
            last = name.then("", rest)
            yield Selector(f"{exact}+ {last.css}", last.cost)
            for reach in range(2, REACH + 1):
                at_any_distance = ", ".join(f"{gap * n}+ {last.css}" for n in range(reach))
                yield Selector(at_any_distance, last.cost + BARE + reach)


def xpaths(node: Node, line: int, record: Node) -> Iterator[Selector]:
    """XPath for what CSS cannot say: a whole label, a label in bare text, and an element's `line`."""
    start = "//" if record.parent is None else ".//"
    words, colon, _ = read(node, f"{LINE}{line}")[:40].partition(": ") if line else ("", "", "")
    if colon and words and '"' not in words and not is_content(words, node):
        yield Selector(f'{start}text()[starts-with(normalize-space(), "{words}:")]', _LABELLED)
    label = label_before(node, line)
    if label and '"' not in label.text and record in lineage(label.sibling or node):
        subject, cost = (
            _xpath_name(label.element) if label.element else "text()",
            0.4 if label.is_marked else 2,
        )
        tests = {
            f'normalize-space()="{label.text}"': 0.3 * _comes_in_runs(node),
            f'starts-with(normalize-space(), "{stem(label.text)}")': 0.2,
            f'contains(., "{label.text}")': 0.5,
        }
        own = f"/{LINES}[{line}]" if line else ""
        down = own if label.sibling == node else f"//{_xpath_name(node)}{own}"
        for test, extra in tests.items():
            for gaps in range(3):
                after = (
                    f"{_xpath_name(label.sibling)}[{gaps + 1}]{down}"
                    if label.sibling
                    else f"{LINES}[{gaps + 1}]"
                )
                yield Selector(
                    f"{start}{subject}[{test}]/following-sibling::{after}", _LABELLED + cost + extra + gaps
                )
        if label.is_marked:
            return
    if line:
        ends = {str(line): BARE if line > 1 else GOOD}
        if line == len(node.xpath(LINES)) > 1:
            ends["last()"] = BARE - 0.1
        for path, cost in _paths(node, record, start):
            yield from (Selector(f"{path}/{LINES}[{end}]", cost + extra) for end, extra in ends.items())


def _paths(node: Node, record: Node, start: str) -> Iterator[Selector]:
    """XPath to `node`: a name that it or an ancestor has, and then positions."""
    below = Selector("", 0)
    for each in lineage(node):
        if each == record:
            yield Selector("." if each.parent else "/*", 0).then("", below)
            return
        for step in simple_selectors(each)[:2]:
            if found := re.fullmatch(r'\w*(?:([.#])([\w-]+)|\[([\w-]+="[^"\\]*")])?', step.css):
                kind, name, pair = found.groups()
                test = f'[@id="{name}"]' if kind == "#" else f'[contains(@class, "{name}")]' if kind else ""
                test = f"[@{pair}]" if pair else test
                yield Selector(f"{start}{_xpath_name(each)}{test}", step.cost + BARE * (not test)).then(
                    "", below
                )
        place = place_of_type(each)
        below = Selector(f"/{_xpath_name(each)}[{place}]", POSITION if place > 1 else 0.7).then("", below)


def _xpath_name(node: Node) -> str:
    return node.tag if node.tag.isalnum() else "*"


def _inside(node: Node, record: Node) -> Iterator[Selector]:
    """CSS that may lead from `record` to `node`, which is in it."""
    if node == record:
        yield Selector(":scope", 0)
        return
    path = lineage(node, record)
    names, anchors = (
        [*simple_selectors(node)[:6], Selector(tag_of(node), BARE), position(node)],
        list(_anchored(node)),
    )
    if has_digit(node.text()[:20]):
        names += [Selector(f"{each.css}:not(del *, s *)", each.cost + 0.4) for each in names[:2]]
    own = _if_chosen(node, names + anchors)
    # On a whole page, that a bare tag comes first is luck.
    luck = 2 * (record.parent is None)
    yield from (each.dearer(luck * (each.cost >= BARE and "+" not in each.css)) for each in own)
    for distance, ancestor in enumerate(path[1:9]):
        for scope in _if_chosen(
            ancestor, [*simple_selectors(ancestor)[:3], position(ancestor), *_anchored(ancestor)]
        ):
            for each in own:
                joined = scope.then(" ", each)
                yield Selector(joined.css, joined.cost - 0.5 + distance / 10)
                if not distance:
                    yield scope.then(" > ", each)
    if len(path) == 1:
        yield from (Selector(f"> {each.css}", each.cost + 0.5) for each in own)
    exact = Selector("", 0)
    for below, above in zip(path, [*path[1:], record], strict=True):
        exact = Selector(f"> {position(below).css} {exact.css}".rstrip(), exact.cost + POSITION)
        if above == record:
            yield exact.dearer(GOOD)
        elif best_name(above).cost < BARE:
            yield best_name(above).then(" ", exact)
    yield Selector("> " + " > ".join(tag_of(each) for each in reversed(path)), BARE * len(path) + GOOD)


def _if_chosen(node: Node, names: list[Selector]) -> list[Selector]:
    """One of some choices is named by its being chosen, and never by its place."""
    if not (state := chosen_mark(node)):
        return names
    return [Selector(tag_of(node) + state, GOOD - 0.1), *(each.dearer(2) for each in names)]


def _anchored(node: Node) -> Iterator[Selector]:
    """The element by its label, by the element before it, or by the kind of page that it links to."""
    tag = tag_of(node)
    if (before := previous(node)) is not None:
        if text := as_label(before):
            if caption(node):
                for words, extra in _wordings(text, node):
                    yield Selector(f"{with_text(before, words).css} + {tag}", _LABELLED + extra)
            elif not is_content(text, before):
                cost = WEAK if before.tag in _MAY_LABEL else 2 * POSITION
                is_pair = before.tag == "td" and previous(before) is None and node.first("+ td") is None
                yield Selector(f"{with_text(before, text).css} + {tag}", cost - is_pair)
        if state := chosen_mark(before):
            yield Selector(f"{tag_of(before)}{state} + {tag}", GOOD - 0.2)
        if (name := best_name(before)).cost < BARE:
            yield Selector(f"{name.css} + {tag}", name.cost + BARE + (-0.2 if name.css[0] == "#" else 0.3))
    if label := inner_caption(node):
        for words, extra in _wordings(label.text(), node):
            yield Selector(f"{tag}:has(> {with_text(label, words).css})", GOOD + 0.9 + extra)
    words, colon, _ = node.text()[:40].partition(":") if len(node.children) < 5 else ("", "", "")
    if colon and words and (label or not is_content(words, node)):
        yield Selector(with_text(node, words + colon).css, GOOD + 0.8 + 0.3 * _comes_in_runs(node))
    if node.tag == "a" and (kind := _LINK_KIND.match(node.attr("href", default=""))):
        yield Selector(f"a[href^={css_string(kind[0])}]", BARE - 0.05 if ":" in kind[0] else BARE + 0.1)


def _wordings(label: str, node: Node) -> Iterator[tuple[str, float]]:
    """A label as it is, and as it would also match its plural, each with its extra cost."""
    yield label, 0.1
    if stem(label) != label:
        yield stem(label), 0 if _comes_in_runs(node) else 0.3


def _comes_in_runs(node: Node) -> bool:
    """Links name people and subjects, of which the next page may have several, under a plural label."""
    return has_link(node)
