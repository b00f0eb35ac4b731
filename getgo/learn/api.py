"""From a page and a few of its values to a rules file that has been tried on that page."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from heapq import nlargest
from itertools import chain
from textwrap import shorten
from typing import Any

from getgo.dryrun.fakes import response_of
from getgo.dryrun.run import NOWHERE, dry_run_now
from getgo.errors import ExtractError, NoMatch, UsageError
from getgo.learn.choosing.paging import choose_follow
from getgo.learn.choosing.types import choose_type
from getgo.learn.finding.data import JsonSource, documents
from getgo.learn.finding.elements import PageIndex
from getgo.learn.finding.examples import Example, Likeness
from getgo.learn.markup import markup_table
from getgo.learn.writing import write_rules
from getgo.messages.response import Response
from getgo.pages.read.part import Part, whole_page
from getgo.pages.rules import compile_pages
from getgo.pages.spec.options import several
from getgo.urls import redact


@dataclass(frozen=True)
class Learned:
    """A rules file's text, with the items and the links that it gives on the page it was learnt from."""

    rules: str
    items: list[dict[str, Any]]
    links: list[str]

    @property
    def fill(self) -> dict[str, int]:
        """For each field, how many items have a value."""
        return {name: sum(item[name] not in (None, "", []) for item in self.items) for name in self.items[0]}


def learn(
    response: Response,
    values: Mapping[str, str | Sequence[str]],
    *,
    also: Sequence[Response] = (),
    render: bool = False,
    parser: str = "html5",
) -> Learned:
    """Rules that read `values`, which are one record's, and every record like it.

    `render` says that a browser made the response; it and `parser` become settings of the rules. Raises
    `NoMatch` for a value that is not in the page, `ExtractError` if no rules can read it, and `UsageError`.
    """
    examples = [_example(name, given) for name, given in values.items()]
    if not examples:
        raise UsageError("give at least one value that the page shows, as name=VALUE")
    page = whole_page(response, parser)
    is_json = "json" in response.content_type
    table: dict[str, Any] = {"name": "items"} | (
        _answer_table(page, examples)
        if is_json
        else _page_table(page, examples, render, [whole_page(e, parser).node for e in also])
    )
    drafts, _ = _run(table, response, parser)
    for example in examples:
        field = table["fields"][example.name]
        found = [value for item in drafts for value in several(item[example.name])]
        if not (found if "type" in field else any(map(example.is_shown_by, found))):
            raise ExtractError(
                f"{example.name} is in the page, but no rule was found to read it. Try another record"
            )
        if "type" not in field:
            field |= choose_type(example, found)
    start = redact(page.url) if page.url.startswith(("http://", "https://")) else ""
    settings = ({"render": True} if render else {}) | ({} if parser == "html5" else {"parser": parser})
    rules = write_rules(start, table, settings)
    return Learned(rules, *_run(tomllib.loads(rules)["page"][0], response, parser))


def _example(name: str, given: str | Sequence[str]) -> Example:
    typed = [given] if isinstance(given, str) else list(given) if isinstance(given, Sequence) else []
    if not (name and typed and all(isinstance(each, str) and each.strip() for each in typed)):
        raise UsageError(f"{name}={given!r}: give a name, and some text that the page shows")
    return Example(name, typed)


def _run(table: dict[str, Any], response: Response, parser: str) -> tuple[list[dict[str, Any]], list[str]]:
    """The items and links that a crawl would take from the page."""
    page = response_of(response)
    page.url = page.url if page.url.startswith(("http://", "https://")) else NOWHERE
    result = dry_run_now(compile_pages([table]), page.url, page, {"parser": parser, "hosts": "*"})
    if not result.report.done:
        result.check()
    return list(map(dict, result.items)), result.urls


def _answer_table(page: Part, examples: list[Example]) -> dict[str, Any]:
    document = JsonSource({}, page.data)
    if found := document.table(examples):
        return found[1]
    missing = [each for each in examples if not document.find(each)]
    raise _missing(missing, (text for _, text in document.leaves), page, "")


def _page_table(page: Part, examples: list[Example], render: bool, others: Any) -> dict[str, Any]:
    root = page.node
    index = PageIndex(root)
    seen = {each: found for each in examples if (found := index.sightings(each))}
    unsure = [each for each in examples if each not in seen or seen[each][0].doubt > Likeness.NUMBER + 0.5]
    data = list(documents(root, examples)) if unsure else []
    held = {}
    for example in unsure:
        if leaves := [(leaf, document) for document in data for leaf in document.find(example)[:1]]:
            leaf, document = min(leaves, key=lambda pair: pair[0].doubt)
            held[example.name] = document.field(leaf)
    if missing := [each for each in unsure if each not in seen and each.name not in held]:
        advice = "" if render else "\nIf a script adds it after the page has loaded, try again with --render."
        raise _missing(
            missing, chain(index.texts(), (text for each in data for _, text in each.leaves)), page, advice
        )
    if not held:
        return markup_table(index, list(seen.values()), others)
    tables = [pair for document in data if (pair := document.table(examples))]
    whole = min(tables, key=lambda pair: pair[0])[1] if tables else {}
    if "each" in whole:
        follow = choose_follow(root, [])
        return whole | {"follow": follow} if follow else whole
    shown = [found for each, found in seen.items() if each.name not in held]
    table = markup_table(index, shown) if shown else {"fields": {}}
    if "each" not in table:
        return {"fields": {each.name: (table["fields"] | held)[each.name] for each in examples}}
    if whole:
        return whole
    if len(seen) == len(examples):
        return markup_table(index, list(seen.values()))
    raise ExtractError(
        f"{', '.join(held)}: only in a script, while the other values are in a list of elements "
        f"({table['each']}), and rules cannot join the two. Learn them separately, or try --render."
    )


def _missing(examples: list[Example], texts: Iterable[str], page: Part, advice: str) -> NoMatch:
    lines, known = [], dict.fromkeys(texts)
    for example in examples:
        near = _nearest(example.whole.text, known)
        line = f"{example.name}: {example.whole.text[:80]!r} is not in {redact(page.url) or 'the page'}."
        lines.append(line + (f" The nearest text is {shorten(near, 80, placeholder='…')!r}." if near else ""))
    return NoMatch("\n".join(lines) + advice)


def _nearest(typed: str, texts: Iterable[str]) -> str | None:
    """The text whose start is most like `typed`. Shared letter pairs pick the few worth comparing."""
    typed = typed[:100].casefold()
    starts = {text[: len(typed) + 10].casefold(): text for text in texts}
    pairs = {typed[at : at + 2] for at in range(len(typed) - 1)}
    likely = nlargest(50, starts, key=lambda start: (sum(pair in start for pair in pairs), -len(start)))
    return next((starts[each] for each in get_close_matches(typed, likely, n=1)), None)
