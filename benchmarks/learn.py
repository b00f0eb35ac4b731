"""How often `getgo learn` gives a real list's true rows, and how long it takes on long lists.

    python benchmarks/learn.py tuning | held-out | speed

The pages are read from ../shared/data/pages. A page's half is the parity of its name's CRC-32. The selectors
are model-labelled, and were written before the learner.
"""

import re
import sys
import time
import tomllib
from pathlib import Path

from getgo import GetgoError, Response
from getgo.dom.parse import parse_html
from getgo.dryrun.trace import trace_page
from getgo.learn import learn
from getgo.pages.rules import compile_pages

PAGES = Path(__file__).parents[2] / "shared" / "data" / "pages"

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


def true_rows(body, each, *fields):
    rows = [[record.text(field, default="") for field in fields] for record in parse_html(body).css(each)]
    return [row for row in rows if any(row)]


def verdict(response, example, truth):
    """Whether the rules learnt from one row give the true rows, those and others, or something else."""
    try:
        learned = learn(response, {f"field{number}": value for number, value in enumerate(example)})
    except GetgoError:
        return "refused"
    # Types are left out, so that the values can be compared as text.
    (page,) = tomllib.loads(re.sub(r', (type|decimal|order) = "[^"]*"', "", learned.rules))["page"]
    rows = [
        [field.value or "" for field in item] for item in trace_page(compile_pages([page])[0], response).items
    ]
    rows = [row for row in rows if any(row)]
    rest = iter(rows)
    return "exact" if rows == truth else "more" if all(row in rest for row in truth) else "wrong"


def accuracy(half):
    """Each list is learnt three times: from its first, middle and last complete row."""
    verdicts = []
    for name, selectors in LISTS[half].items():
        body = (PAGES / f"{name}.html").read_bytes()
        truth = true_rows(body, *selectors)
        whole = [row for row in truth if all(row)]
        response = Response("http://site.test/", body=body)
        verdicts.append([verdict(response, whole[at], truth) for at in (0, len(whole) // 2, -1)])
        print(f"{name[:40]:40} {len(truth):4} rows  {' '.join(verdicts[-1])}")
    tries = [each for three in verdicts for each in three]
    print(", ".join(f"{tries.count(each)} {each}" for each in ("exact", "more", "wrong", "refused")))
    print(f"{verdicts.count(['exact'] * 3)} of {len(verdicts)} lists were exact all three times")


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
        for count in (100, 1000, 10_000, 40_000):
            body = f"<{tag}>{''.join(map(record.format, range(count)))}</{tag}>".encode()
            began = time.process_time()
            learned = learn(Response("http://site.test/", body=body), {"name": "Item 77", "price": "77.50"})
            print(f"{name:9} {len(learned.items):6} records  {time.process_time() - began:.2f} s of CPU")


if __name__ == "__main__":
    speed() if sys.argv[1] == "speed" else accuracy(sys.argv[1])
