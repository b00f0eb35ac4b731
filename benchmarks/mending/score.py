"""How often `getgo mend` is right after a switch of theme.

    python benchmarks/mending/score.py FOLDER tuning | held-out | last | THEME...
    python benchmarks/mending/score.py saved

FOLDER is what themes.py made, and `saved` reads ../shared/data/themes. Each case crawls the old theme, mends
the rules on the new one, crawls that, and compares every value with the truth. Nothing goes over a network.
"""

import json
import re
import sys
import tempfile
import time
import tomllib
from collections import Counter
from decimal import Decimal
from functools import cache
from pathlib import Path

import tomlkit
from catalogue import PRICES, products, token
from themes import THEMES

from getgo import GetgoError, Response, RunFailed, crawl, load_rules
from getgo.dom.parse import parse_html
from getgo.learn import learn
from getgo.learn.mending import CannotMend, mend
from getgo.learn.texts import fold
from getgo.learn.tree import lineage
from getgo.testing import FakeClient

ORIGIN = "http://shop.test"
SAVED = Path(__file__).parents[3] / "shared" / "data" / "themes"
FAMILIES = (("pelican", "hexo", "wordpress"), ("sphinx", "mkdocs"))
BLOCK = "<title>Just a moment</title><h1>Checking your browser</h1><form><input name=answer></form>"
# What a user would put right in the learnt rules: the list's options, and the title on a product's page.
CORRECTIONS = {
    "simple": ({"follow": ['nav a:contains("⟩")']}, None),
    "notmyidea": ({"each": "article", "follow": ['nav a:contains("⟩")']}, None),
    "alabaster": ({}, "div.body h1"),
    "mkdocs": ({}, "div[role=main] h1"),
    "material": ({}, "article.md-content__inner h1"),
}
TOKEN = re.compile(r"(<script.*?</script>|<[^>]*>)|PRICE\d+X", re.S)


@cache
def built(folder, theme, night):
    top = Path(folder, "sites", theme, str(night))
    files = [top / "index.html", *top.glob("page/*/index.html"), *top.glob("p/*/index.html")]
    return {
        f"{ORIGIN}/{file.relative_to(top)}".removesuffix("index.html"): file.read_text() for file in files
    }


def is_built(folder, theme):
    """WordPress's themes are not, where it is not installed."""
    return Path(folder, "sites", theme, "2", "index.html").exists()


def site(folder, theme, night, style, twist=None):
    """The theme's pages with their prices. On night 2, a sidebar shows five products at the old prices."""
    spell, steady, moved = PRICES[style]
    rows = {token(row): row for row in products(night)}

    def price(found):
        if found[1]:
            return re.sub(r"PRICE\d+X", "", found[1])
        now, was = spell(rows[found[0]]["price"]), spell(rows[found[0]]["was"])
        if twist:
            return {"gone": "", "two": f'<span class="zk">{was}</span> <span class="qv">{now}</span>'}[twist]
        return (steady if now == was else moved).format(now=now, was=was)

    links = "".join(
        f'<li><a href="/p/{row["slug"]}/">{row["title"]}</a> {steady.format(now=spell(row["was"]))}</li>'
        for row in list(rows.values())[2:16:3]
    )
    sidebar = f'<aside class="picks"><ul>{links}</ul></aside>' * (night == 2)
    return {
        url: BLOCK
        if twist == "block"
        else re.sub(r"<body[^>]*>", lambda tag: tag[0] + sidebar, TOKEN.sub(price, page), count=1)
        for url, page in built(folder, theme, night).items()
    }


def truth(night):
    return [row | {"url": f"{ORIGIN}/p/{row['slug']}/"} for row in products(night)]


def spellings(value):
    if isinstance(value, list):
        return [each for member in value for each in spellings(member)]
    if hasattr(value, "year"):
        return [format(value, each) for each in ("%F", "%B %-d, %Y", "%b %d, %Y", "%d %B %Y", "%Y/%m/%d")]
    return [str(value)]


@cache
def shown(folder, theme, mode):
    """The fields that the theme shows for each product, found without any selector."""
    pages, rows = built(folder, theme, 1), truth(1)[1:6]
    names = ["title", "price"] + ["url"] * (mode == "list")
    for name in ("date", "author", "category", "tags"):
        marks = []
        for row in rows:
            if mode == "list":
                texts = [
                    each.html() if name == "date" else each.text()
                    for each in around(pages[ORIGIN + "/"], row)
                ]
                marks.append(any(one in text for one in spellings(row[name]) for text in texts))
            else:
                text = parse_html(pages[row["url"]]).html()
                others = [
                    text.count(spellings(each[name])[0]) for each in truth(1) if each[name] != row[name]
                ]
                marks.append(any(text.count(one) > min(others) for one in spellings(row[name])))
        names += [name] * all(marks)
    return names


def around(page, row):
    """The largest elements that have this product's price and no other's."""
    holders = parse_html(page).css(f'body :contains("{token(row)}"):not(:has(:contains("{token(row)}")))')
    return [
        [each for each in lineage(holder) if set(re.findall(r"PRICE\d+X", each.text())) <= {token(row)}][-1]
        for holder in holders
    ]


def learnt(pages, mode, names, style, corrected, title):
    """The `[[page]]` tables that `getgo learn` writes from one product."""
    row = truth(1)[2]

    def table(url, names):
        values = {name: row[name] for name in names} | {"price": PRICES[style][0](row["price"])}
        if "date" in values:
            values["date"] = next(each for each in spellings(row["date"]) if each in pages[url])
        response = Response(url, 200, {"Content-Type": "text/html; charset=utf-8"}, pages[url].encode())
        page = tomllib.loads(learn(response, values).rules)["page"][0]
        # Not the address that `learn` adds for a key, which no theme shows.
        page["fields"] = {name: each for name, each in page["fields"].items() if name in values}
        page["fields"].get("date", {}).update(type="date")
        return page | {"name": "product", "key": ["title"]}

    listing = table(ORIGIN + "/", names if mode == "list" else ["title", "url"])
    listing |= {"url": ["/", "/page/{number}/"]} | corrected
    if mode == "list":
        return [listing]
    link = listing["fields"]["url"]["css"].replace("::attr(href)", "")
    follow = [f"{listing['each']} {link}", *listing.get("follow", [])]
    index = {"name": "index", "url": listing["url"], "follow": follow}
    product = table(row["url"], names) | {"url": "/p/{slug}/"}
    product["fields"] |= {"title": {"css": title, "own": True}} if title else {}
    return [index, product]


@cache
def old_rules(folder, theme, mode, style):
    """Rules that give the true rows on night 1, or None. They are kept, so as not to vary with learn."""
    kept = Path(folder, "sites", theme, f"{mode}-{style}.json")
    if not kept.exists():
        pages, tables = site(folder, theme, 1, style), None
        with tempfile.TemporaryDirectory() as work:
            try:
                tables = learnt(
                    pages, mode, shown(folder, theme, mode), style, *CORRECTIONS.get(theme, ({}, None))
                )
                rows = crawled(write_rules(work, tables), pages)
                tables = None if differences(rows, truth(1), tables[-1]["fields"]) else tables
            except (GetgoError, KeyError, StopIteration):
                tables = None
        kept.write_text(json.dumps(tables))
    return json.loads(kept.read_text())


def write_rules(work, tables, start=ORIGIN + "/"):
    file = Path(work, "rules.toml")
    file.write_text(tomlkit.dumps({"start": [start], "page": tables}))
    return file


def crawled(file, pages):
    crawl(load_rules(file), to=(out := file.with_suffix(".jsonl")), client=FakeClient(pages))
    return [json.loads(line, parse_float=Decimal) for line in out.read_text().splitlines()]


def differences(rows, true, names):
    """Tags and categories may differ in case and punctuation, since a theme may put # before each."""

    def plain(row, name):
        if name == "price":
            return row[name] if isinstance(row[name], Decimal | int) else repr(row[name])
        if isinstance(row[name], list):
            return tuple(sorted(map(fold, row[name])))
        if name == "title":
            return row[name]
        return str(row[name])[:10] if name == "date" else fold(str(row[name]))

    got, wanted = (
        Counter(tuple(plain(row, name) for name in names) for row in each) for each in (rows, true)
    )
    return [*got - wanted][:1] + [*wanted - got][:1]


def outcome(tables, before, after, true, start=ORIGIN + "/"):
    """What came of one redesign, and why. `true` is None where any mend is wrong."""
    with tempfile.TemporaryDirectory() as work:
        crawled(file := write_rules(work, tables, start), before)
        try:
            mended = mend(file, file.with_suffix(".jsonl"), client=FakeClient(after))
        except CannotMend as error:
            return "refused", str(error)
        file.write_text(mended.text)
        try:
            rows = crawled(file, after)
        except RunFailed as error:
            return "failed", f"{error}\n{mended.text}"
        wrong = differences(rows, true, tables[-1]["fields"]) if true else "it should have refused"
        return ("wrong", f"{wrong}\n{mended.text}") if wrong else ("right", mended.text)


def with_fields(tables, names):
    fields = {name: each for name, each in tables[-1]["fields"].items() if name in names}
    return [*tables[:-1], tables[-1] | {"fields": fields}]


def cases(folder, targets):
    """Each theme is switched to from two of the tuning themes, and has a night or two to be refused."""
    styles = list(PRICES)
    for family in FAMILIES:
        themes = [each for name in family for each in " ".join(THEMES[name][:2]).split()]
        themes += [each for name in family for each in THEMES[name][2].split()]
        tuning = [each for name in family for each in THEMES[name][0].split() if is_built(folder, each)]
        for number, theme in enumerate(themes):
            for mode in ("list", "detail") if theme in targets else ():
                names = shown(folder, theme, mode)
                sources = [
                    each for each in tuning if each != theme and old_rules(folder, each, mode, "plain")
                ]
                for turn in range(2):
                    source = sources[(number + turn) % len(sources)]
                    style = styles[(2 * number + turn + len(mode)) % len(styles)]
                    old = "woo" if style == "plain" or (number + turn) % 3 == 2 else "plain"
                    old = old if old_rules(folder, source, mode, old) else "plain"
                    tables, before = old_rules(folder, source, mode, old), site(folder, source, 1, old)
                    common, label = with_fields(tables, names), f"{mode} {source} > {theme} {style}"
                    yield label, common, before, site(folder, theme, 2, style), truth(2)
                    twist = ("gone", "two", "block")[(number + len(mode) // 2) % 3]
                    if turn:
                        yield f"{label} {twist}", common, before, site(folder, theme, 2, style, twist), None
                    elif common != tables:
                        yield f"{label} lacking", tables, before, site(folder, theme, 2, style), truth(2)


def score(cases, verbose):
    tally, began = {True: Counter(), False: Counter()}, time.process_time()
    for label, tables, before, after, true, *start in cases:
        result, detail = outcome(tables, before, after, true, *start)
        # Where a field only seemed to be lacking, the true values are as good as a refusal.
        tally[is_due := bool(true) and not label.endswith("lacking")][result] += 1
        if verbose or result != ("right" if is_due else "refused"):
            print(f"{label}: {result}\n    " + detail.strip().replace("\n", "\n    "), flush=True)
    print(f"redesigns: {dict(tally[True])}; nights to refuse: {dict(tally[False])}")
    print(f"{time.process_time() - began:.0f} s of CPU")


if __name__ == "__main__":
    verbose, words = "-v" in sys.argv, [each for each in sys.argv[1:] if each != "-v"]
    if words == ["saved"]:
        from saved import saved_cases

        score(saved_cases(SAVED), verbose)
    else:
        halves = {"tuning": 0, "held-out": 1, "last": 2}
        half = [each[halves[words[1]]] for each in THEMES.values()] if words[1] in halves else words[1:]
        themes = " ".join(half).split()
        if lacking := [each for each in themes if not is_built(words[0], each)]:
            print(f"not built, and so not scored: {', '.join(lacking)}")
        score(cases(words[0], set(themes) - set(lacking)), verbose)
