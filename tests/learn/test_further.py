"""What is learnt by fetching more: the next page, given pages and the records' own. And keys."""

import json
import sqlite3
import tomllib
from contextlib import closing

import pytest

from getgo import NoMatch, StatusError, crawl, load_rules
from getgo.learn import alearn, learn

NAMES = ["Anvil", "Bucket", "Candle", "Drum", "Easel", "Fork", "Gong", "Hoe"]
MENU = "<ul>" + "".join(f"<li><a href='/k/{each}'>{each}</a>" for each in ("Tools", "Toys", "Food")) + "</ul>"


def card(name, price="$5.00", kind="card"):
    links = f"<a href='/cart/add?item={name}'>Buy</a><a href='/p/{name}?action=delete'>Delete</a>"
    return f"<div class='{kind}'>{links}<h3><a href='/p/{name}'>{name}</a></h3><p>{price}</p></div>"


@pytest.fixture
def shop(site):
    site.page("/", MENU + "".join(map(card, NAMES[:5])) + "<a rel=next href='/page/2'>Next</a>")
    site.page("/page/2", MENU + "".join(map(card, NAMES[5:])))
    for number, name in enumerate(NAMES):
        facts = f"<tr><th>Weight<td>{number + 40}<tr><th>Kind<td>{['Tools', 'Toys'][number % 2]}"
        site.page(f"/p/{name}", f"{MENU}<h1>{name}</h1><table>{facts}</table>")
    return site


def table_of(learned):
    return tomllib.loads(learned.rules)["page"][0]


def rows_after_two_runs(learned, folder, query):
    (folder / "rules.toml").write_text(learned.rules)
    for _ in range(2):
        crawl(load_rules(folder / "rules.toml"), to=folder / "out.db")
    with closing(sqlite3.connect(folder / "out.db")) as db:
        return db.execute(query).fetchall()


def test_a_second_run_does_not_double_the_rows(shop, tmp_path):
    learned = learn(shop.url(), {"title": "Anvil", "price": "5.00"})
    assert (learned.key, [(each.role, len(each.items)) for each in learned.checks]) == (
        ["url"],
        [("next", 3)],
    )
    assert rows_after_two_runs(learned, tmp_path, "SELECT title FROM card ORDER BY 1") == [
        (each,) for each in NAMES
    ]


def test_a_page_about_one_thing_is_keyed_by_its_address(shop, tmp_path):
    learned = learn(shop.url("/p/Anvil"), {"weight": "40"})
    assert rows_after_two_runs(learned, tmp_path, "SELECT weight, url FROM items") == [
        (40, shop.url("/p/Anvil"))
    ]


def test_the_next_page_corrects_a_type_and_a_selector(shop):
    shop.page(
        "/",
        "".join(card(each, kind="fresh card") for each in NAMES[:5]) + "<a rel=next href='/page/2'>Next</a>",
    )
    shop.page("/page/2", card("Fork", "Call us") + card("Gong"))
    learned = learn(shop.url(), {"title": "Anvil", "price": "$5.00"})
    assert table_of(learned)["each"] == "div.card"
    assert [item["price"] for item in learned.checks[0].items] == ["Call us", "$5.00"]


def test_a_next_page_that_fails_is_reported_and_still_followed(shop):
    shop.page("/page/2", status=404)
    learned = learn(shop.url(), {"title": "Anvil"})
    assert "404" in learned.checks[0].problem
    assert learned.ok
    assert learned.links == [shop.url("/page/2")]


def test_a_next_link_to_something_else_is_not_followed(shop):
    shop.page(
        "/",
        "".join(map(card, NAMES)) + f"<a rel=next href='{shop.page('/about', '<h1>About</h1>')}'>Next</a>",
    )
    learned = learn(shop.url(), {"title": "Anvil"})
    assert (learned.links, "not followed" in learned.checks[0].problem) == ([], True)


@pytest.mark.parametrize("in_header", [False, True])
def test_an_answer_in_json_follows_its_next_link(site, in_header):
    for path, names, after in (("/", NAMES[:2], "/?page=2"), ("/?page=2", NAMES[2:5], None)):
        data = {
            "next": None if in_header else after,
            "hits": [{"name": each, "url": f"/p/{each}"} for each in names],
        }
        headers = {"Link": f'<{after}>; rel="next"'} if after and in_header else {}
        site.page(path, json.dumps(data), type="application/json", headers=headers)
    learned = learn(site.url(), {"name": "Anvil"})
    assert (learned.key, learned.checks[0].fill) == (["url"], {"name": 3, "url": 3})


@pytest.mark.parametrize("more", [{"weight": "42"}, {"kind": "Tools"}, {"weight": "42", "kind": "Tools"}])
def test_a_value_on_the_records_own_page_is_read_there(shop, tmp_path, more):
    learned = learn(shop.url(), {"title": "Candle", **more, "price": "5.00"})
    assert [each.role for each in learned.checks] == ["next", "detail", "detail", "detail"]
    assert not any("?" in hit.path for hit in shop.hits)
    truth = [{"weight": 40 + number, "kind": ["Tools", "Toys"][number % 2]} for number in range(len(NAMES))]
    query = f"SELECT {', '.join(more)} FROM card ORDER BY title"
    assert rows_after_two_runs(learned, tmp_path, query) == [
        tuple(row[each] for each in more) for row in truth
    ]


def test_a_value_that_no_other_record_could_confirm_is_said_to_be_so(shop):
    for name in NAMES[1:]:
        shop.page(f"/p/{name}", status=404)
    learned = learn(shop.url(), {"title": "Anvil", "weight": "40"})
    assert learned.warnings == ["weight could be tried on no other record's page."]


def test_a_value_may_be_behind_a_link_that_records_share(site):
    people = ["ann", "bob", "cy"]
    site.page(
        "/",
        "".join(
            f"<div class='quote'><p>Saying {each}</p><a href='/who/{each}'>(about)</a></div>"
            for each in people
        ),
    )
    for each in people:
        site.page(f"/who/{each}", f"<span class='born'>{each}ville</span>")
    learned = learn(site.url(), {"text": "Saying ann", "born": "annville"})
    assert table_of(learned)["fields"]["born"] == {"ajax": "{link}", "css": "span.born"}
    assert learned.key == []


def test_a_threads_title_is_not_looked_for_on_an_authors_page(site):
    post = "<div class='post'><a href='/user/{0}'>{0}</a><p>What {0} had to say</p></div>"
    site.page("/", "<h1>Rain</h1>" + "".join(map(post.format, NAMES)))
    site.page("/user/Anvil", "<p class='latest'>Rain</p>")
    assert (
        "ajax"
        not in learn(site.url(), {"by": "Anvil", "said": "What Anvil had to say", "thread": "Rain"}).rules
    )


def test_a_value_that_is_nowhere_names_the_pages_that_were_tried(shop):
    with pytest.raises(NoMatch, match=r"(?s)^colour: 'mauve' is not in .*/p/Anvil") as caught:
        learn(shop.url(), {"title": "Anvil", "weight": "40", "colour": "mauve"})
    assert "weight" not in str(caught.value)


def test_a_page_about_one_thing_fetches_nothing_else(shop):
    assert "each" not in table_of(learn(shop.url("/p/Anvil"), {"kind": "Tools", "name": "Anvil"}))
    assert {hit.path for hit in shop.hits} <= {"/p/Anvil", "/robots.txt"}


async def test_what_further_pages_leave_in_doubt_is_said(shop):
    shop.page("/p/Candle", "<h1>Candle</h1><table><tr><th>Kind<td>Tools</table>")
    values = {"name": "Anvil", "weight": "40", "kind": "Tools"}
    learned = await alearn(shop.url("/p/Anvil"), values, also=[shop.url("/p/Candle"), shop.url("/p/Anvil")])
    assert [each.fill for each in learned.checks] == [{"name": 1, "weight": 0, "kind": 1, "url": 1}]
    assert [each.split(",")[0] for each in learned.warnings] == [
        "weight has no value on any further page",
        "kind is the same on every page",
    ]


def test_a_given_page_that_is_missing_is_an_error(shop):
    with pytest.raises(StatusError):
        learn(shop.url(), {"title": "Anvil"}, also=[shop.url("/nowhere")])


def test_the_command_tells_what_it_checked_and_fails_on_a_page_that_it_cannot_read(shop, getgo):
    command = ["learn", shop.url("/p/Anvil"), "weight=40"]
    assert "proved on no other page" in getgo(*command).stderr
    told = getgo(*command, "--also", shop.url("/p/Drum")).stderr
    assert f"{shop.url('/p/Drum')}, 1 record:\n  weight  1/1  43" in told
    failed = getgo(*command, "--also", shop.url("/page/2"))
    assert failed.returncode == 1
    assert "find nothing there" in failed.stderr
    assert "[page.fields]" in failed.stdout


def rows(cell, count=10):
    return "".join(
        f"<div class='row'>{cell.format(n=n, half=n // 2, words='many long words ' * 6)}</div>"
        for n in range(count)
    )


@pytest.mark.parametrize(
    ("markup", "values", "key"),
    [
        (rows("<b>Thing {n}</b><i>A-{n}</i>"), {"name": "Thing 1", "sku": "A-1"}, ["sku"]),
        (rows("<b>Thing {n}</b><i>A-{half}</i>"), {"name": "Thing 2", "sku": "A-1"}, None),
        (rows("<b>Thing {n}</b><i>A-{half}</i>"), {"name": "Thing 2", "id": "A-1"}, []),
        (rows("<b>Thing {n}</b>"), {"name": "Thing 1"}, None),
        (rows("<b>Saying {n} {words}</b>"), {"text": "Saying 1 many"}, ["text"]),
        (rows("<h3><a href='/p/{half}'>Thing {n}</a></h3>"), {"title": "Thing 1"}, None),
        (rows("<h3><a href='/user/{n}'>User {n}</a></h3><p>{words}</p>"), {"by": "User 1"}, None),
        (rows("<a href='/p/{n}'><p class='name'>Thing {n}</p></a>"), {"title": "Thing 1"}, ["url"]),
        (
            rows("<b>Thing {n}</b><a href='/p/{n}'>More</a>"),
            {"name": "Thing 1", "link": "http://shop.test/p/1"},
            ["link"],
        ),
    ],
)
def test_a_key_is_written_only_where_no_row_can_be_lost_by_it(teach, markup, values, key):
    assert teach(markup, url="http://shop.test/", **values)[0].get("key") == key
