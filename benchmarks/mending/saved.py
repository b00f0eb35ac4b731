"""The switches between the saved themes in ../shared/data/themes. The selectors are model-labelled."""

import json
from itertools import permutations

from getgo.dom.parse import parse_html

BLOG, APP = "http://blog.test", "http://127.0.0.1:8801"
# By theme: the record, its link, the next page, and on a post's page its title and category.
HEXO = {
    "landscape": (
        "article.article",
        "a.article-title",
        "a.extend.next",
        "h1.article-title",
        ".article-category a",
    ),
    "next": (
        "div.post-block",
        "a.post-title-link",
        "a.extend.next",
        "h1.post-title",
        ".post-meta [itemprop=about]",
    ),
    "fluid": ("div.index-card", ".index-header a", "a.extend.next", "#seo-header", "a.category-chain-item"),
}
WORDPRESS = {
    "twentytwentyone": ("main > article", "h2.entry-title a", "a.next"),
    "twentytwentytwo": ("li.wp-block-post", "h2.alignwide a", "a.wp-block-query-pagination-next"),
    "twentytwentythree": ("ul.is-flex-container > li", "> h2 a", "a.wp-block-query-pagination-next"),
}
MEDIAWIKI = {"vector": ".vector-body", "timeless": "#mw-content", "minerva": "#mw-mf-page-center"}


def listing(each, link, onward=None, **more):
    fields = {"title": link, "url": {"css": link, "type": "url"}} | more
    table = {"name": "post", "each": each, "key": ["url"]} | ({"follow": [onward]} if onward else {})
    return table | {"fields": fields}


def blog(top):
    true = [
        row | {"url": f"{BLOG}/{slug}/"} for slug, row in json.loads((top / "truth.json").read_text()).items()
    ]
    sites = {
        theme: {
            f"{BLOG}/{file.relative_to(top / theme)}"[:-10]: file.read_text()
            for file in (top / theme).rglob("index.html")
        }
        for theme in HEXO
    }
    day = {"css": "time", "type": "date"}
    for old, new in permutations(HEXO, 2):
        each, link, onward, title, category = HEXO[old]
        index = {"name": "index", "url": ["/", "/page/{n}/"], "follow": [link, onward]}
        post = {
            "name": "post",
            "url": "/p{n:int}/",
            "fields": {"title": title, "date": day | {"attr": "datetime"}, "category": category},
        }
        for mode, tables in ("list", [listing(each, link, onward, date=day)]), ("detail", [index, post]):
            yield f"{mode} {old} > {new}", tables, sites[old], sites[new], true, BLOG + "/"


def apps(top):
    def rows(pages, each, link):
        records = [record for url, page in pages.items() for record in parse_html(page, url).css(each)]
        return [
            {"title": one.text(link), "url": one.url(link), "date": one.attr("time", "datetime", default="")}
            for one in records
        ]

    def wordpress(theme):
        names = {f"{APP}/": "wp-list", f"{APP}/page/2/": "wp-list2"}
        return {url: (top / f"{name}.{theme}.html").read_text() for url, name in names.items()}

    for old, new in permutations(WORDPRESS, 2):
        table = listing(*WORDPRESS[old], date={"css": "time", "type": "date"})
        true = rows(wordpress(new), *WORDPRESS[new][:2])
        yield f"list {old} > {new}", [table], wordpress(old), wordpress(new), true, APP + "/"
    for old, new in permutations(MEDIAWIKI, 2):
        before, after = ({APP + "/": (top / f"mw-category.{each}.html").read_text()} for each in (old, new))
        table = listing(f"{MEDIAWIKI[old]} #mw-pages li", "a")
        yield f"list {old} > {new}", [table], before, after, rows(after, "#mw-pages li", "a"), APP + "/"


def saved_cases(top):
    yield from blog(top / "blog")
    yield from apps(top / "apps")
