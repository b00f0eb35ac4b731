"""Names a list's columns, and takes an example of each, as a user would have typed it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from getgo.dom.node import Node
from getgo.learn.choosing.links import own_link
from getgo.learn.choosing.types import choose_type
from getgo.learn.finding.elements import OWN, TEXT, Sighting, label_at
from getgo.learn.finding.examples import Example, Likeness
from getgo.learn.names import meaningful_names
from getgo.learn.proposing.columns import ListColumn
from getgo.learn.surroundings import is_former
from getgo.learn.texts import AMOUNT, SENTENCE, TITLE_WORDS, has_digit, is_money, words_of
from getgo.learn.tree import HEADINGS, lineage, root_of

# By field, the other words of a class that suggest it.
_USUAL_FIELDS = {
    name: {name, *words.split()}
    for name, words in {
        "author": "authors byline user username poster", "date": "published posted", "reviews": "",
        "rating": "stars", "comments": "replies", "availability": "stock", "brand": "vendor manufacturer",
        "category": "categories cat", "tag": "tags", "location": "address city", "company": "employer",
        "description": "excerpt summary desc teaser snippet", "rank": "", "sku": "", "subtitle": "",
        "price": "",
    }.items()
}  # fmt: skip
_MAY_BE_CONSTANT = ("price", "availability", "brand", "author", "category", "date", "company", "location")
_EMPTY_WORDS = frozenset(
    """item card link label value inner wrapper container content info meta block entry post product list root
    base typography caption body text size style heading primary secondary medium small large black white red
    green blue grey gray dark light lighter muted sans serif copy bold regular normal desktop mobile padding
    opacity class icon cursor pointer solid inline flex module box tile field element default title""".split()  # noqa: SIM905
)
_PRICE_RANGE = re.compile(r"(?:from )?[$€£][\d.,]+(?:\+| ?[-–] ?[$€£]?[\d.,]+)?", re.IGNORECASE)
_DISCOUNT = re.compile(r"(?:save |-)\d+ ?%|\d+ ?% (?:off|savings)", re.IGNORECASE)
_COUNTED = re.compile(r"\(?(\d[\d,.]*)(?:\)|\s([^\W\d]{3,}(?: (?!ago)[^\W\d]+)?)\)?)")
_LEAD = re.compile(r"(?:[^\d:]{2,30}: |(?:[Pp]osted |[Ww]ritten )?[Bb]y )(?=.)")
_LAST_CLASS = re.compile(r".* (?=.)")
_MOST_FIELDS = 12
_UNNAMED = ("text", "number")


def named_sightings(record: Node, columns: list[ListColumn]) -> list[Sighting]:
    """A sighting in `record` for each column that is worth a field, and for its own link."""
    link = own_link(record, least=0.4)
    found = _by_name(record, _without_labels(record, columns), link)
    spare = [name for name in found if name.startswith(_UNNAMED) or name[-1].isdigit()]
    dropped = spare[::-1][: max(0, len(found) - _MOST_FIELDS, len(spare) - 3)] if record.tag != "tr" else []
    group = [each for name, each in found.items() if name not in dropped]
    if group and link and record in lineage(link) and "url" not in found:
        group.insert(1, Sighting(Example("url", [link.url(default="/")]), link, "href", Likeness.SAME, 0))
    return group


def _without_labels(record: Node, columns: list[ListColumn]) -> list[ListColumn]:
    """The columns that have a value in `record`, but for those that only label another."""
    labels = {label.element for each in columns if (label := label_at(each.nodes[record], each.way))}
    return [
        each
        for each in columns
        if each.text(node := each.nodes[record])
        and (each.varies or labels.isdisjoint(lineage(node)[:2]) or _is_stated(node))
    ]


def _by_name(record: Node, columns: list[ListColumn], link: Node | None) -> dict[str, Sighting]:
    """A sighting for each column that is wanted, the title first."""
    titles = [(merit, each) for each in columns if (merit := _as_title(each, each.nodes[record], link)) > 0]
    title = max(titles, key=lambda pair: pair[0])[1] if titles else None
    price = _price_column(record, columns)
    found: dict[str, Sighting] = {}
    known, times = [], Counter[str]()
    for column in sorted(columns, key=lambda each: each is not title):
        node = column.nodes[record]
        typed, words = _bare_value(column, node)
        role = "title" if column is title else "price" if column is price else words
        name, *others = filter(None, _possible_names(column, record, typed, role, title is not None))
        may_be_price = column is price or not price
        if column.texts in known or not _is_wanted(column, node, name, typed, times, may_be_price):
            continue
        known.append(column.texts)
        name = next((each for each in (name, *others) if not times[each] and each not in _UNNAMED), name)
        times[name := _plural(name) if column.is_run else name] += 1
        example = Example.found(name if times[name] == 1 else f"{name}_{times[name]}", typed, column.is_run)
        likeness = Likeness.SAME if node.tag == "img" else example.whole.likeness(column.text(node))
        if likeness is not None:
            found[example.name] = Sighting(example, node, column.way, likeness, 0)
    return found


def _price_column(record: Node, columns: list[ListColumn]) -> ListColumn | None:
    """Of a record's prices, the one that most records have; and of those, the lowest."""

    def merit(column: ListColumn) -> tuple[int, int]:
        return len(column.nodes), -_rough_amount(column.text(column.nodes[record]))

    prices = (each for each in columns if is_money(each.texts[0]) and not is_former(each.nodes[record]))
    return max(prices, key=merit, default=None)


def _is_wanted(
    column: ListColumn, node: Node, name: str, typed: str, times: Counter[str], may_be_price: bool
) -> bool:
    """False for labels, buttons' texts, further pictures and the like."""
    if node.tag == "img":
        return column.varies and not times[name] and typed.startswith("http")
    if name in ("price", "old_price") and (
        times[name] or not re.search(r"\d", typed) or (name == "price" and not may_be_price)
    ):
        return False
    if column.is_run and node.tag not in ("a", "li"):
        return False
    # What is left of "by Ann and Bob" without the names is no value.
    if (
        column.way == OWN
        and len(set(column.texts)) < 4
        and len(typed) < 12
        and typed.replace(" ", "").strip(",|").isalpha()
    ):
        return len(set(column.texts)) == len(column.texts)
    is_label = (
        column.way == OWN
        or typed.endswith(":")
        or len(typed) < 3
        or bool(_USUAL_FIELDS.get(name, set()) - {"stock"} & set(words_of(typed)))
    )
    return column.varies or (name in _MAY_BE_CONSTANT and not (is_label or times[name])) or node.tag == "td"


def _as_title(column: ListColumn, node: Node, link: Node | None) -> float:
    """How much the column looks like the records' title; 0 or less if not at all."""
    text = column.text(node)
    is_repeated = 2 * len(set(column.texts)) <= len(column.texts)
    if column.way not in (TEXT, OWN) or column.is_run or is_repeated or AMOUNT.fullmatch(text):
        return 0
    near = lineage(node)[:3]
    is_linked = link is not None and (link in lineage(node) or node in lineage(link))
    is_named = not TITLE_WORDS.isdisjoint(_class_words(near[:2]))
    signs = 2 * any(each.tag in HEADINGS for each in near) + 1.5 * is_named + is_linked + (node.tag == "dt")
    against = (len(text) > 200) + 2 * ("price" in words_of(text))
    return signs + min(len(text), SENTENCE) / 100 - against if signs else 0


def _bare_value(column: ListColumn, node: Node) -> tuple[str, str]:
    """The value without the words that the records have around it, and those words if they name it."""
    text, texts = column.text(node), column.texts
    units = Counter(found[2] or "" for each in texts if (found := _COUNTED.fullmatch(each)))
    if (counted := _COUNTED.fullmatch(text)) and len(units) < 3 and units.total() > 0.7 * len(texts):
        return counted[1], max(units, key=len)
    lead = (_LAST_CLASS if column.way == "class" else _LEAD).match(text)
    if not (lead and column.varies and all(each.startswith(lead[0]) for each in texts)):
        return text, ""
    words = "author" if lead[0].lower().endswith("by ") else "" if column.way == "class" else lead[0]
    return text[lead.end() :], words


def _possible_names(
    column: ListColumn, record: Node, typed: str, role: str, has_title: bool
) -> Iterator[str]:
    """What the column could be called, best first. Some are ""."""
    node = column.nodes[record]
    near, own = lineage(node, record)[:3], _class_words([record])
    if node.tag == "img":
        yield "image"
    yield from map(_identifier, _stated_names(column, record, role))
    yield _name_by_value(column, node, typed)
    yield _identifier(node.attr("itemprop", default="").partition(" ")[0].removeprefix("name"))
    for words in (_class_words(near[:1]), set(node.attr("rel", default="").split()), _class_words(near[1:])):
        yield from (name for name, signs in _USUAL_FIELDS.items() if signs & (words - own))
    yield from _names_in_links(column)
    if sum(map(len, column.texts)) > SENTENCE * len(column.texts):
        yield "description" if has_title else "text"
    # Many classes on one element are there for its looks.
    for each in (each for each in near[:2] if len(each.attr("class", default="").split()) < 4):
        for name in sorted(sorted(meaningful_names(each)), key=len):
            telling = [word for word in words_of(name) if word not in own | _EMPTY_WORDS and len(word) > 3]
            yield "_".join(telling[-2:])
    yield "number" if AMOUNT.fullmatch(typed) else "text"


def _stated_names(column: ListColumn, record: Node, role: str) -> Iterator[str]:
    """What the page calls the column: its tag in XML, the heading above it, or the label before it."""
    node = column.nodes[record]
    if root_of(record).tag != "html":
        yield node.tag.rpartition(":")[2]
    yield _column_heading(node, record)
    yield role
    labels = [label_at(each, column.way) for each in column.nodes.values()]
    texts = {each.text if each.is_marked else "" for each in labels if each}
    if len(texts) == 1:
        yield texts.pop()


def _name_by_value(column: ListColumn, node: Node, typed: str) -> str:
    near = lineage(node)[:3]
    if is_money(typed) or _PRICE_RANGE.fullmatch(typed):
        return "old_price" if is_former(node) else "price"
    if _DISCOUNT.fullmatch(typed):
        return "discount"
    if column.text(node).startswith("(") and _USUAL_FIELDS["rating"] & _class_words(near):
        return "reviews"
    kind = choose_type(Example("value", [typed]), column.texts).get("type", "")
    is_date = "date" in kind or typed.endswith(" ago") or any(each.tag == "time" for each in near)
    return "date" if is_date else ""


def _names_in_links(column: ListColumn) -> Iterator[str]:
    """Links such as /ann/anvil/forks, or /author/ann, say what they count or name."""
    links = [each if each.tag == "a" else each.parent or each for each in column.nodes.values()]
    paths = [each.attr("href", default="").strip("/").split("/") for each in links]
    for at in (-1, -2):
        steps = {each[at] if len(each) > 1 else "" for each in paths}
        if len(steps) == 1 and (step := steps.pop().lower()).isalpha() and len(step) > 2:
            yield next((name for name, signs in _USUAL_FIELDS.items() if step in signs), step)


def _is_stated(node: Node) -> bool:
    """Whether the element's own class or link says that it is a value, even if all records have the same."""
    return node.tag == "a" or not _class_words([node]).isdisjoint(_MAY_BE_CONSTANT)


def _class_words(nodes: list[Node]) -> set[str]:
    return {word for each in nodes for name in meaningful_names(each) for word in words_of(name)}


def _rough_amount(amount: str) -> int:
    """Orders the amounts of one record, which are written alike."""
    return int(re.sub(r"\D", "", re.sub(r"[.,]\d\d?\D*$", "", amount))[:15] or 0)


def _column_heading(node: Node, record: Node) -> str:
    """The heading above the cell that `node` is in."""
    cell = next((each for each in lineage(node, record) if each.parent == record), None)
    table = next((each for each in lineage(record) if each.tag == "table"), None)
    row = table.first("tr") if table and record.tag == "tr" else None
    if not (cell and row) or row == record or len(row.children) != len(record.children):
        return ""
    is_heading = row.first("td") is None or not (has_digit(row.text()) or row.first("a"))
    return row.children[record.children.index(cell)].text() if is_heading else ""


def _identifier(text: str) -> str:
    return "_".join(words_of(re.sub(r"\[.*?]|\(.*?\)", "", text))[:4])


def _plural(name: str) -> str:
    return "links" if name == "text" else name if name.endswith("s") else re.sub("y$", "ie", name) + "s"
