"""How often `getgo learn` is right, and how long it takes.

    python benchmarks/learn.py swde | lists | proposals  tuning | held-out  [-v]
    python benchmarks/learn.py details [-v]
    python benchmarks/learn.py speed

The pages are read from ../shared/data. SWDE's halves are every other site by name, and a list's half is the
parity of the CRC-32 of its name or host. The selectors here are model-labelled. `-v` shows each fault.
"""

import json
import lzma
import re
import sys
import time
import tomllib
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit
from zlib import crc32

from getgo import GetgoError, Response
from getgo.dom.parse import parse_html
from getgo.dryrun.fakes import response_of
from getgo.dryrun.trace import trace_page
from getgo.learn import learn
from getgo.pages.rules import compile_pages

DATA = Path(__file__).parents[2] / "shared" / "data"
VERBOSE = "-v" in sys.argv

# By page: the record's selector, then each field's.
LISTS = {
    "tuning": {
        "sb-65-ebay": ("li.hl-item", ".hl-item__price", "del"),
        "sb-55-daum": ("ol.list_hotissue > li", ".num_pctop", "a.link_issue"),
        "sb-120-berita": ("article.articles--iridescent-list--item", "h4", "time"),
        "sb-24-allegro": ("div.offer-box", "h3", ".price strong"),
        "sb-53-cnblogs": ("div.post_item", "a.titlelnk", "a.lightblue", ".diggnum", ".post_item_summary"),
        "sb-63-cricket": ("li.espni-livescores-scoreline", ".part-1 .team-name", ".part-2 .team-name"),
        "sb-80-booking": ("li.ia_section_item", "a.ia_link", ".ia_hotelnum"),
        "rd-yahoo-2": ("li.js-stream-content", "h3", "h3 + div > div"),
        "sf-8859_1_pt": ("div.LLItem", "h2", "em.LLIBLead"),
        "rd-bug-1255978": ("ul.legends > li", ".counter", "p.credits"),
        "tf-dawo-dresden.de-Winterausstellung": ("li.mh-carousel-item", "h3", ".mh-carousel-caption"),
        "tf-gala.fr.surnom": ("li.articlelist-listitem", "h3", ".date", ".article-subtitle"),
        "tf-cdu-fraktion-erfurt.de.waldorfschule": (
            "div.home_tile_teaser3",
            ".blog_teaser_headline",
            ".blog_teaser_firstline",
        ),
        "tf-sports.fr.lorient": (
            ".live-match-comment",
            ".live-match-comment-body",
            ".live-match-comment-time",
        ),
        "tf-adac.de.kindersitze": ("table.m-basic-table tr:has(td a)", "td", "td:eq(1)", "td:eq(3)"),
        "tf-campograndenews.com.br-adolescente": ("li.list-group-item.swiper-slide", "> a", ".text-muted"),
    },
    "held-out": {
        "sb-13-39net": ("ul.dtopten > li", ".a1 a", ".a2 a"),
        "sb-127-kaskus": ("div.card__vertical", "h3", "a > span"),
        "sb-75-gearbest": ("div.pro_inner", ".i_proNam", ".my_shop_price"),
        "sb-123-livedoor": ("#blog-ranking li", ".blog-name", ".num"),
        "sb-4-aliexpress": ("ul.bestsellling-slider-list > li", ".g-price", ".g-del-price"),
        "sb-125-kinopoisk": (".newsList_main > .item", ".title", ".descr"),
        "sb-94-hatena": ("#servicelist > li", ".service-name", ".servicelist-desc"),
        "rd-wapo-2": ("#post-most-rr li", ".headline", ".number"),
        "rd-wikipedia-4": ("table.wikitable tr:has(td)", "td", "td:eq(1)"),
        "sn-spiegel": (".spCommunityBoxEntry", "h6 strong", "p"),
        "tf-corkbeo.ie.level": ("div.teaser", "a.headline", "a.label"),
        "tf-meedia.de.freenet": ("div.ph-teaser", "h2", "time"),
        "tf-auto-presse.de-minisuv": (".side_bar_reviews li", "h4", ".event_date"),
        "tf-pocketpc.ch.auslieferung": ("li.widget_post_bit", "a.title", ".meta a", ".time"),
        "tf-Sprzeciw_wobec_atakow_na_Fundacje_Lux_Veritatis_RadioMaryja.pl": (
            "article.av-magazine-entry",
            "h3",
            "time",
        ),
        "sy-samples_pageparsing_0": ("table.DimensionsTable tr:gt(0)", "td", "td:eq(1)", "td:eq(2)"),
    },
}


# By site: where its detail pages are, and each field's selector.
DETAILS = {
    "books": ("sites/books-products/*.html", {
        "title": "h1", "price": ".product_main .price_color", "upc": "th:contains(UPC) + td",
        "category": ".breadcrumb li:eq(2)", "about": "#product_description + p",
        "stock": ".product_main .availability",
    }),
    "landscape": ("themes/blog/landscape/p[0-9]*/index.html", {
        "title": "h1.article-title", "date": ".article-date time", "category": ".article-category-link",
        "tag": ".article-tag-list-link", "body": ".article-entry",
    }),
    "next": ("themes/blog/next/p[0-9]*/index.html", {
        "title": "h1", "date": "time", "category": "[itemprop=about]", "body": ".post-body",
    }),
    "fluid": ("themes/blog/fluid/p[0-9]*/index.html", {
        "title": "h1", "category": ".category-chain-item", "tag": "a[href^='/tags/'].print-no-link",
        "body": ".markdown-body",
    }),
    "steam": (r"store\.steampowered", {
        "name": "#appHubAppName", "released": ".release_date .date", "developer": "#developers_list a",
        "publisher": ".dev_row:contains(Publisher) .summary a", "about": ".game_description_snippet",
    }),
    "stack": ("stackoverflow|superuser|serverfault", {
        "title": "#question-header h1", "votes": "#question .js-vote-count",
        "body": "#question .js-post-body", "asker": "#question .owner .user-details a",
    }),
    "mdn": (r"developer\.mozilla", {"title": "h1", "modified": ".article-footer time"}),
    "ebay": (r"www\.ebay", {
        "title": "h1", "item": ".ux-layout-section__textual-display--itemId .ux-textspans--BOLD",
    }),
}  # fmt: skip


def lines_of(name):
    with lzma.open(DATA / name) as file:
        return list(map(json.loads, file))


def page_of(markup, number=0):
    response = response_of(markup)
    response.url = f"http://site.test/{number}"
    return response


def texts_read(rules, response):
    """The rows as text, so that they can be compared; none if the page fails with its types."""
    untyped = re.sub(r', (type = "(?!url)\w+"|(decimal|order|format) = "[^"]*")', "", rules)
    typed, plain = (
        trace_page(compile_pages(tomllib.loads(each)["page"])[0], response).items for each in (rules, untyped)
    )
    if any(field.error for item in typed for field in item):
        return []
    return [{field.name: field.value or "" for field in item} for item in plain]


def swde(half):
    sites = sorted(lines_of("swde/sites.jsonl.xz"), key=lambda site: site["site"])[half == "held-out" :: 2]
    score_sites({site["site"]: [(page["html"], page["values"]) for page in site["pages"]] for site in sites})


def details():
    sites, wcxb = {}, lines_of("content/wcxb.jsonl.xz")
    for name, (where, fields) in DETAILS.items():
        if where.endswith(".html"):
            markups = [each.read_text() for each in sorted(DATA.glob(where))[:10]]
        else:
            markups = [each["html"] for each in wcxb if re.match(f"https://({where})", each["url"])]
        roots = map(parse_html, markups)
        truths = [{key: [root.text(css, default="")] for key, css in fields.items()} for root in roots]
        sites[name] = [pair for pair in zip(markups, truths, strict=True) if all(map(all, pair[1].values()))]
    score_sites(sites)


def score_sites(sites):
    """Each page is the example in turn. The next two may be given as `also`, and the rest are scored."""
    for further in (0, 2):
        total = Counter()
        for name, pages in sites.items():
            turns = (pages[at:] + pages[:at] for at in range(len(pages)))
            counts = sum((trial(name, each, further) for each in turns), Counter())
            total += counts
            if VERBOSE:
                print(f"{name:26} {summary(counts)}")
        print(f"with {further} further pages: {summary(total)}")


def trial(site, pages, further):
    # Nobody types more than the start of a long text, or the colon after a label.
    typed = {name: values[0].lstrip(": ") for name, values in pages[0][1].items() if values}
    typed = {name: text if len(text) < 200 else " ".join(text.split()[:9]) for name, text in typed.items()}
    responses = [page_of(markup, number) for number, (markup, _) in enumerate(pages)]
    try:
        rules = learn(responses[0], typed, **{"also": responses[1:3]} if further else {}).rules
    except GetgoError as error:
        rules, refusal = None, error
    counts, faults = Counter(), {}
    for response, (_, truth) in zip(responses[3:], pages[3:], strict=True):
        rows = texts_read(rules, response) if rules else []
        for name in typed:
            values = [row[name] for row in rows if row[name]]
            is_right = len(values) == 1 and is_one_of(values[0], truth[name])
            counts.update(true=bool(truth[name]), given=bool(values), right=is_right)
            if not is_right and (values or truth[name]):
                faults.setdefault(name, []).append((str(values)[:90], str(truth[name])[:90]))
    for name, each in faults.items() if VERBOSE else ():
        rule = re.findall(f"^(?:each|{name}) = .*", rules, re.M) if rules else refusal
        print(f"  {site} {typed[name][:30]!r} {rule} x{len(each)}: {each[0][0]} for {each[0][1]}")
    return counts


def is_one_of(value, truths):
    """Whether it has just the letters and digits of one true text or of all; each member, if it is a list."""
    if isinstance(value, list):
        return all(is_one_of(each, truths) for each in value) or is_one_of(" ".join(value), truths)
    return re.sub(r"\W", "", str(value)) in {re.sub(r"\W", "", each) for each in (*truths, "".join(truths))}


def summary(counts):
    right, given, true = counts["right"], counts["given"], counts["true"]
    return f"F1 {2 * right / (given + true):.3f}, {1 - right / (given or 1):.1%} of {given} values wrong"


def labelled_lists(half):
    for name, (each, *fields) in LISTS[half].items():
        body = (DATA / "pages" / f"{name}.html").read_bytes()
        rows = [[record.text(field, default="") for field in fields] for record in parse_html(body).css(each)]
        yield name, Response("http://site.test/", body=body), [row for row in rows if any(row)]


def verdict(response, example, truth):
    """Whether the rules learnt from one row give the true rows, those and others, or something else."""
    values = {f"field{number}": value for number, value in enumerate(example)}
    try:
        learned = learn(response, values)
    except GetgoError:
        return "refused"
    rows = [[row[name] for name in values] for row in texts_read(learned.rules, response)]
    rows = [row for row in rows if any(row)]
    if VERBOSE and rows != truth:
        print(
            learned.rules,
            len(rows),
            [pair for pair in zip(rows, truth, strict=False) if pair[0] != pair[1]][:1],
        )
    rest = iter(rows)
    return "exact" if rows == truth else "more" if all(row in rest for row in truth) else "wrong"


def lists(half):
    """Each list is learnt three times: from its first, middle and last complete row."""
    verdicts = []
    for name, response, truth in labelled_lists(half):
        whole = [row for row in truth if all(row)]
        verdicts.append([verdict(response, whole[at], truth) for at in (0, len(whole) // 2, -1)])
        print(f"{name[:40]:40} {len(truth):4} rows  {' '.join(verdicts[-1])}")
    tries = [each for three in verdicts for each in three]
    print(", ".join(f"{tries.count(each)} {each}" for each in ("exact", "more", "wrong", "refused")))
    print(f"{verdicts.count(['exact'] * 3)} of {len(verdicts)} lists were exact all three times")


def proposals(half):
    """With no values, on WCXB's lists and collections. Nothing says what is right, so read the output."""
    for page in lines_of("content/wcxb.jsonl.xz"):
        host = urlsplit(page["url"]).netloc
        if page["type"] in ("collection", "listing") and crc32(host.encode()) % 2 == (half == "held-out"):
            try:
                items = learn(page_of(page["html"])).items
            except GetgoError:
                items = [{}]
            middle = " | ".join(f"{name}={str(value)[:22]}" for name, value in items[len(items) // 2].items())
            print(f"{page['url'][8:70]}: {len(items)} records\n    {middle or 'refused'}")


def speed():
    shapes = {
        "cards": (
            "div",
            '<div class="card"><h3><a href="/{0}">Item {0}</a></h3><p class="price">${0}.50</p></div>',
        ),
        "table": ("table", "<tr><td>Item {0}</td><td>yes</td><td>${0}.50</td></tr>"),
        "siblings": ("dl", "<dt>Item {0}</dt><dd>${0}.50</dd>"),
    }
    for name, (tag, record) in shapes.items():
        for count in (1000, 10_000):
            page = page_of(f"<{tag}>{''.join(map(record.format, range(count)))}</{tag}>")
            for values in ({"name": "Item 77", "price": "77.50"}, {}):
                began = time.process_time()
                items = learn(page, values).items
                took = time.process_time() - began
                print(f"{name:9} {len(items):6} records, {len(values)} values: {took:.2f} s of CPU")


if __name__ == "__main__":
    command, *rest = (each for each in sys.argv[1:] if each != "-v")
    {each.__name__: each for each in (swde, details, lists, proposals, speed)}[command](*rest)
