"""`parent` gives a page a value of the item whose link led to it."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import date
from decimal import Decimal
from html import escape

import pytest
from aiohttp import web

from getgo import Page, UsageError, crawl, css, param, parent
from getgo.testing import run_on

TAGS = {"tea": ["a", "b", "c"], "milk": ["c", "d"]}
INDEX = """
[[page]]
name = "tag"
url = "/"
each = "li"
{}
"""
LISTS = """
[[page]]
name = "list"
url = ["/tag/{tag}/", "/tag/{tag}/page/{n}/"]
follow = ["a.post", "a.next"]
"""
POSTS = """
[[page]]
name = "post"
url = "/post/{slug}"
fields = { title = "h1", tag = { parent = "name" } }
"""
BY_FIELD = INDEX.format('fields = { name = "b", link = { css = "a", follow = true } }')


def blog(site, tags=TAGS):
    """Lists of two posts a page. Everything links back, and each post to every other."""
    posts = sorted({post for each in tags.values() for post in each})
    frame = '<a class="home" href="/">home</a>' + "".join(
        f'<a class="tag" href="/tag/{t}/">t</a>' for t in tags
    )
    for tag, own in tags.items():
        paths = [f"/tag/{tag}/", *(f"/tag/{tag}/page/{n}/" for n in range(2, (len(own) + 1) // 2 + 1))]
        for n, path in enumerate(paths):
            rows = "".join(f'<a class="post" href="/post/{p}">{p}</a>' for p in own[2 * n : 2 * n + 2])
            pager = "".join(f'<a class="number" href="{each}">n</a>' for each in paths)
            following = "".join(f'<a class="next" href="{each}">next</a>' for each in paths[n + 1 : n + 2])
            site.page(path, f"<h1>{tag}</h1>{rows}{following}{pager}{frame}")
    related = "".join(f'<a class="related" href="/post/{post}">r</a>' for post in posts)
    for post in posts:
        site.page(f"/post/{post}", f"<h1>{post}</h1>{related}{frame}")
    return site.page("/", "".join(f'<li><b>{tag}</b><a href="/tag/{tag}/">see</a></li>' for tag in tags))


def pairs(kept):
    return sorted((item["tag"], item["title"]) for item in kept if item.shape.table == "post")


def truth(tags=TAGS):
    return sorted((tag, post) for tag, posts in tags.items() for post in posts)


@pytest.mark.parametrize(
    "index",
    [
        BY_FIELD,
        INDEX.format('follow = "li a"\nfields = { name = "b" }'),
        INDEX.format('follow = "body"\nfields = { name = "b" }'),
        INDEX.format('follow = { xpath = "//li/a/@href" }\nfields = { name = "b" }'),
        INDEX.format('follow = { css = "b", url = "/tag/{value}/" }\nfields = { name = "b" }'),
    ],
    ids=["field", "follow", "container", "xpath", "template"],
)
def test_a_post_under_two_tags_is_stored_under_both(site, rules, kept, index):
    crawl(rules(index + LISTS + POSTS), blog(site), kept)
    assert pairs(kept) == truth()


@pytest.mark.parametrize("settings", [{}, {"workers": 2}, {"state": "state.db"}], ids=str)
def test_classes_carry_typed_values(site, kept, settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    class Shelf(Page, url="/", each="li", follow="li a"):
        price: Decimal = css("b")
        day: date = css("i")
        labels: list[str] = css("u")

    class Thing(Page, url="/p/{id}"):
        id: int = param()
        price: Decimal = parent()
        listed: date = parent("day")
        labels: list[str] = parent()

    site.route("*", lambda request: "<p>thing")
    row = (
        '<li><b>1,10</b><i>2026-03-04</i><u>x</u><u>y</u><a href="/p/1">p</a><li><b>2,5</b><i>2026-03-05</i>'
    )
    crawl([Shelf, Thing], site.page("/", row + '<a href="/p/2">p</a>'), kept, locale="de-DE", **settings)
    assert sorted((t.id, str(t.price), t.listed, t.labels) for t in kept if type(t) is Thing) == [
        (1, "1.10", date(2026, 3, 4), ["x", "y"]),
        (2, "2.5", date(2026, 3, 5), []),
    ]


def test_a_rules_file_copies_the_type_and_finds_the_row_in_json(site, rules, kept):
    pages = """
        [[page]]
        url = "/"
        each = { json = "$.rows" }
        follow = { json = "$..id", url = "/p/{value}" }
        fields = { cost = { json = "$.cost", type = "decimal" } }
        [[page]]
        name = "thing"
        url = "/p/{n}"
        fields = { n = { param = "n" }, cost = { parent = "cost" } }
        """
    rows = [{"id": 1, "cost": "2.10"}, {"id": 2, "cost": "1"}]
    site.route("*", lambda request: web.json_response({"rows": rows}))
    crawl(rules(pages), site.url(), kept)
    assert sorted(repr((t["n"], t["cost"])) for t in kept if "n" in t) == [
        "('1', Decimal('2.10'))",
        "('2', Decimal('1'))",
    ]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("giver", ["index", "list"])
def test_links_back_and_sideways_add_no_row_and_no_request(site, rules, kept, seed, giver):
    chance = random.Random(seed)
    tags = {tag: chance.sample(range(9), chance.randint(1, 7)) for tag in ("tea", "milk", "soda")}
    tags = {tag: list(map(str, posts)) for tag, posts in tags.items()}
    lists = LISTS.replace('["a.post", "a.next"]', '"a"')
    posts = POSTS.replace("fields =", 'follow = "a"\nfields =')
    if giver == "list":
        front = '[[page]]\nurl = "/"\nfollow = "a"\n'
        pages = front + lists + 'fields = { title = "h1" }\n' + posts.replace('"name"', '"title"')
    else:
        pages = BY_FIELD + lists + posts
    crawl(rules(pages), blog(site, tags), kept)
    assert pairs(kept) == truth(tags)
    others = [path for path in site.paths if not path.startswith("/post/")]
    assert (len(others), len(site.paths)) == (len(set(others)), len(others) + len(truth(tags)))


@pytest.mark.parametrize(
    "settings", [{}, {"workers": 2}, {"max_pages": 1}, {"check_links": True}, {"incremental": True}], ids=str
)
def test_a_post_that_no_tag_lists_is_stored_once_with_none(site, rules, tmp_path, settings):
    start = blog(site)
    site.redirect("/post/old", "/post/b")
    for post, others in {"a": ["b", "old", "x"], "x": ["y", "c"], "y": ["x"], "z": []}.items():
        site.page(f"/post/{post}", f"<h1>{post}</h1>" + "".join(f'<a href="/post/{o}">r</a>' for o in others))
    entries = "".join(f"<url><loc>{site.url(f'/post/{post}')}</loc></url>" for post in "az")
    sitemap = site.page("/map.xml", f"<urlset>{entries}</urlset>", type="application/xml")
    posts = POSTS.replace("fields =", 'follow = "a"\nfields =')
    pages, out = (
        rules(f'start = "{start}"\nsitemap = "{sitemap}"' + BY_FIELD + LISTS + posts),
        tmp_path / "out.db",
    )
    while not crawl(pages, to=out, state=out, **settings).finished:
        pass
    with closing(sqlite3.connect(out)) as db:
        found = sorted(db.execute("select coalesce(tag, ''), title from post"))
    assert found == [("", "x"), ("", "y"), ("", "z"), *truth()]


def test_incremental_carries_a_post_over_under_each_of_its_tags(site, rules, tmp_path):
    pages, start = rules(BY_FIELD + LISTS + POSTS), blog(site)
    for _ in range(2):
        site.hits.clear()
        crawl(pages, start, tmp_path / "out.jsonl", incremental=True)
    rows = [json.loads(line) for line in (tmp_path / "out.post.jsonl").read_text().splitlines()]
    assert sorted((row["tag"], row["title"]) for row in rows) == truth()
    assert not [path for path in site.paths if path.startswith("/post/")]


@pytest.mark.parametrize(
    ("first", "more", "other"),
    [
        ("/t/tea.html", "/t/tea-2.html", "/t/milk.html"),
        ("/t/tea/index.html", "/t/tea/page-2.html", "/t/milk/index.html"),
        ("/t/list?of=tea", "/t/list?of=tea&by=name&page=2", "/t/list?of=milk"),
        ("/t/tea", "/t/tea/green", "/t/milk"),
    ],
)
def test_a_pager_and_a_sublist_keep_the_parent_and_another_list_does_not(
    site, rules, kept, first, more, other
):
    links = "".join(f'<a href="{escape(each)}">list</a>' for each in (first, more, other))
    for path, post in {first: "a", more: "b", other: "c"}.items():
        site.page(path, f'<a href="/post/{post}">post</a>{links}')
        site.page(f"/post/{post}", f"<h1>{post}</h1>")
    start = site.page("/", f'<li><b>tea</b><a href="{first}">t</a><li><b>milk</b><a href="{other}">m</a>')
    crawl(rules(BY_FIELD + '[[page]]\nurl = "/t/{rest:path}"\nfollow = "a"' + POSTS), start, kept)
    assert pairs(kept) == [("milk", "c"), ("tea", "a"), ("tea", "b")]


def test_a_page_that_asks_for_nothing_is_read_once(site, rules, kept):
    about = '[[page]]\nname = "about"\nurl = "/about"\nfollow = "a"\nfields = { text = "p" }\n'
    start = blog(site)
    site.page("/about", "<p>Us</p>")
    for post in "abcd":
        site.page(f"/post/{post}", f'<h1>{post}</h1><a href="/about">about</a>')
    crawl(rules(BY_FIELD + LISTS + POSTS.replace("fields =", 'follow = "a"\nfields =') + about), start, kept)
    assert site.paths.count("/about") == 1


def test_each_branch_of_a_tree_has_its_parent(site, rules, kept):
    tree = {"all": ["tea", "milk"], "tea": ["green", "all"], "milk": ["all"], "green": ["tea", "all"]}
    for name, others in tree.items():
        site.page(f"/c/{name}", f"<h1>{name}</h1>" + "".join(f'<a href="/c/{o}">c</a>' for o in others))
    page = '[[page]]\nfollow = "a"\nfields = { name = "h1", above = { parent = "name", required = false } }'
    crawl(rules(page), site.url("/c/all"), kept)
    assert sorted(tuple(each.values()) for each in kept) == [
        ("all", None),
        ("green", "tea"),
        ("milk", "all"),
        ("tea", "all"),
    ]


def test_handle_passes_on_its_item(site, kept):
    class Tag(Page, url="/", each="li"):
        name: str = css("b")

        def handle(self, ctx):
            ctx.follow(f"/tag/{self.name}/")

    class Listing(Page, url="/tag/{rest:path}", follow=["a.post", "a.next"]):
        pass

    class Post(Page, url="/post/{slug}"):
        title: str = css("h1")
        tag: str = parent("name")

    crawl([Tag, Listing, Post], blog(site), kept)
    assert sorted((each.tag, each.title) for each in kept) == truth()
    assert run_on(Post, "<h1>a</h1>", url="http://h.test/post/a").items == [Post(title="a", tag=None)]


def test_a_redirect_to_a_post_that_the_same_tag_has_is_known(site, rules, kept):
    start = blog(site, {"tea": ["a", "old"], "milk": ["old"]})
    site.redirect("/post/old", "/post/a")
    crawl(rules(BY_FIELD + LISTS + POSTS), start, kept)
    assert pairs(kept) == [("milk", "a"), ("tea", "a")]


def test_the_default_key_keeps_both_rows_of_a_post(site, rules, tmp_path):
    class Tag(Page, url="/", each="li", follow="li a"):
        name: str = css("b")

    class Listing(Page, url="/tag/{rest:path}", follow=["a.post", "a.next"]):
        pass

    class Post(Page, url="/post/{id}"):
        id: str = param()
        tag: str = parent("name")

    for n, pages in enumerate([[Tag, Listing, Post], rules(BY_FIELD + LISTS + POSTS.replace("title", "id"))]):
        crawl(pages, blog(site), tmp_path / f"{n}.db")
        with closing(sqlite3.connect(tmp_path / f"{n}.db")) as db:
            assert sorted(db.execute("select tag, id from post")) == truth()


def test_a_parent_that_no_page_has_is_refused_with_its_line(rules):
    with pytest.raises(UsageError, match=r'toml:15: post.tag: no page .* "nmae". Did you mean "name"'):
        rules(BY_FIELD + LISTS + POSTS.replace('"name"', '"nmae"'))
