"""`getgo mend` and `getgo run --mend`, night after night."""

import json
import shlex
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest
from aiohttp import web
from servers import need

CLASSES = """\
from decimal import Decimal

from getgo import Page, css

start = ["START"]


class Product(Page, each="div.card", follow="a.next", key="name"):  # café
    name: str = css("h2", convert=lambda text: text.strip())
    price: Decimal = css(
        ".cost",  # in dollars
    )
"""


def test_a_failed_run_gives_the_command_and_the_command_keeps_the_files_layout(shop, getgo):
    shop.write("\ufeff" + shop.RULES.replace("\n", "\r\n"))
    before = Path("shop.toml").read_bytes()
    getgo("run shop.toml -o out.jsonl --name tea")
    shop.redesign()
    advice = getgo("run shop.toml -o out.jsonl --name tea -q -H Token=hush", 1).stderr
    assert advice.endswith("with this run's --headers:\n    getgo mend shop.toml out.jsonl --name tea\n")
    result = getgo(shlex.join(advice.splitlines()[-1].split()[1:]))
    for old, new in {
        "div.card": "li.tile",
        "a.next": "a.pager-next",
        '"h2"': '"a"',
        ".cost": "b.amount",
    }.items():
        before = before.replace(old.encode(), new.encode())
    assert result.stdout_bytes == before != Path("shop.toml").read_bytes()
    assert '+each = "li.tile"' in result.stderr and "Changed on the site: 6" in result.stderr


def test_no_command_is_given_without_a_baseline_or_for_a_site_that_is_down(shop, getgo, site):
    site.page("/", "<p>Nothing</p>")
    assert "getgo mend" not in getgo("run shop.toml -o out.jsonl", 1).stderr
    assert "no baseline" in getgo("mend shop.toml out.db", 1).stderr and not Path("out.db").exists()
    shop.show(shop.OLD)
    getgo("run shop.toml -o out.jsonl")
    site.page("/", status=403)
    assert "getgo mend" not in getgo("run shop.toml -o out.jsonl", 1).stderr
    assert "403" in getgo("mend shop.toml out.jsonl", 1).stderr


@pytest.mark.parametrize("file", ["shop.toml", "shop.py"])
@pytest.mark.parametrize("how", ["--write", "--mend"])
def test_mended_rules_are_judged_by_the_last_good_run(shop, getgo, site, file, how):
    shop.write(CLASSES, "shop.py")
    getgo(f"run {file} -o out.jsonl")
    good = Path("out.jsonl").read_text()
    shop.redesign()
    site.page("/page/3", status=404)
    if how == "--write":
        getgo(f"mend {file} out.jsonl --write")
    said = getgo(f"run {file} -o out.jsonl" + " --mend" * (how == "--mend"), 1).stderr
    assert "12 rows, and the last good run had 18" in said
    assert Path("out.jsonl").read_text() == good


def test_for_classes_it_prints_the_changed_lines(shop, getgo):
    shop.write(CLASSES, "shop.py")
    getgo("run shop.py -o out.jsonl")
    shop.redesign('<li class="tile"><img alt="{name}"> Price: ${price}<br>Id {id}</li>')
    lines = getgo("mend shop.py out.jsonl").stdout.splitlines()
    assert '+class Product(Page, each="li.tile", follow="a.pager-next", key="name"):  # café' in lines
    assert '+    name: str = css("img::attr(alt)", convert=lambda text: text.strip())' in lines
    getgo("mend shop.py out.jsonl --write")
    getgo("run shop.py -o out.jsonl")
    assert shop.is_in()


@pytest.mark.parametrize("file", ["shop.toml", "shop.py"])
def test_the_nights_after_with_mend_still_in_the_cron_line(shop, getgo, file):
    shop.write(CLASSES, "shop.py")
    own, beside = Path(file), Path(file.replace(".", ".mended."))
    text, night = own.read_text(), f"run {file} -o out.jsonl --mend"
    assert "mended" not in getgo(night).stderr + getgo(night).stderr and not beside.exists()
    shop.redesign()
    assert f"The mended rules are in {beside}" in getgo(f"{night} -q").stderr and shop.is_in()
    first = beside.stat().st_mtime_ns
    shop.rows[0]["price"] += 1
    shop.show(shop.NEW, onward='<a class="pager-next" href="{}">More</a>')
    assert f"read it with {beside}" in getgo(night).stderr and shop.is_in()
    assert (own.read_text(), beside.stat().st_mtime_ns) == (text, first)

    shop.show('<p class="third"><em>{name}</em> <u>${price}</u></p>')
    getgo(night)
    assert "p.third" in beside.read_text() and shop.is_in()
    own.write_text(f"# An edit that the mended file must not hide.\n{text}")
    getgo(night)
    assert "An edit" in beside.read_text() and beside.read_text().count("Mended by") == 1
    beside.replace(own)
    assert "mended" not in getgo(night).stderr and shop.is_in()


def test_no_row_of_the_broken_rules_reaches_a_database_or_a_pipe(shop, getgo):
    shop.write(shop.RULES.replace('key = ["name"]', ""))
    getgo("run shop.toml -o out.db")
    getgo("run shop.toml")
    shop.redesign(shop.OLD.replace("cost", "amount"))
    getgo("run shop.toml -o out.db --mend")
    with closing(sqlite3.connect("out.db")) as db:
        rows = db.execute("SELECT name, price FROM product").fetchall()
    assert sorted((name, Decimal(str(price))) for name, price in rows[18:]) == shop.prices
    Path("shop.mended.toml").unlink()
    Path("piped.jsonl").write_text(getgo("run shop.toml --mend").stdout)
    assert shop.is_in("piped.jsonl")


def test_an_unfinished_crawl_of_the_broken_rules_is_dropped(shop, getgo):
    getgo("run shop.toml -o out.jsonl")
    shop.redesign(shop.OLD.replace("cost", "amount"), onward='<a class="next" href="{}">Next</a>')
    getgo("run shop.toml -o out.jsonl --max-pages 2", 1)
    getgo("run shop.toml -o out.jsonl --mend")
    assert shop.is_in()


def test_with_workers(shop, getgo):
    getgo("run shop.toml -o out.jsonl --workers 2")
    shop.redesign()
    getgo("run shop.toml -o out.jsonl --workers 2 --mend")
    assert shop.is_in()


def test_with_postgresql(shop, getgo, dsn):
    getgo(f"run shop.toml -o {dsn} --track")
    shop.redesign()
    getgo(f"run shop.toml -o {dsn} --track --mend")
    assert "Glass Jug" in getgo(f"changes {dsn}").stdout


def test_what_cannot_be_mended_fails_as_it_would_have_and_says_why(shop, getgo):
    getgo("run shop.toml -o out.jsonl")
    shop.redesign(shop.NEW.replace("${price}", ""))
    assert "not mended: product.price" in getgo("run shop.toml -o out.jsonl --mend", 1).stderr
    assert not Path("shop.mended.toml").exists()


def test_rules_that_would_give_wrong_values_are_not_run(shop, getgo):
    getgo("run shop.toml -o out.jsonl")
    good = Path("out.jsonl").read_text()
    sale = (
        '<div class="card"><h2>{name}</h2><del class="cost">${was}</del> <i>${price}</i> <u>$1.00</u></div>'
    )
    shop.redesign(shop.OLD, moved=sale)
    assert "Nothing was run" in getgo("run shop.toml -o out.jsonl --mend", 1).stderr
    assert Path("out.jsonl").read_text() == good


def test_rules_that_the_user_has_changed_are_not_changed_back(shop, getgo):
    getgo("run shop.toml -o out.jsonl")
    shop.write(shop.RULES.replace('"h2"', '"a::attr(href)"'))
    getgo("run shop.toml -o out.jsonl --mend")
    assert json.loads(Path("out.jsonl").read_text().splitlines()[0])["name"].startswith("/p/")


def test_after_incremental_nights(shop, getgo, site):
    def tagged(path, handler):
        async def answer(request):
            response = await handler(request)
            tag = f'"{hash(response.body)}"'
            response.headers["ETag"] = tag
            return web.Response(status=304) if request.headers.get("If-None-Match") == tag else response

        site.route(path, answer)

    for path, handler in list(site._routes.items()):
        tagged(path, handler)
    for _ in range(2):
        getgo("run shop.toml -o out.jsonl --incremental")
    shop.redesign()
    getgo("run shop.toml -o out.jsonl --incremental --mend")
    assert shop.is_in()


def test_it_fetches_with_the_crawls_login_headers_and_secrets(shop, getgo, site, make_site, monkeypatch):
    monkeypatch.setenv("KEY", "s3cr3t-key-123456")
    other = make_site()
    site.page(
        "/login",
        '<form method="post" action="/in"><input name="user"><input type="password" name="pass"></form>',
    )
    site.page("/in", '<a href="/logout">Log out</a>', headers={"Set-Cookie": "session=1"})
    head = """start = ["START?key=${KEY}"]
settings = { headers = { X-Key = "${KEY}" }, hosts = "*" }
login = { url = "STARTlogin", fields = { user = "me", pass = "${KEY}" } }"""
    shop.write(shop.RULES.replace('start = ["START"]', head))

    def serve(record):
        shop.show(record)
        other.page("/last", "".join(record.format(**row) for row in shop.rows[12:]))
        middle = "".join(record.format(**row) for row in shop.rows[6:12])
        site.page("/page/2", f'{middle}<a class="next" href="{other.url("/last")}">Next</a>')

    serve(shop.OLD)
    getgo("run shop.toml -o out.jsonl")
    serve(shop.NEW)
    site.hits.clear(), other.hits.clear()
    result = getgo("mend shop.toml out.jsonl")
    hit = next(each for each in site.hits if each.path == "/?key=s3cr3t-key-123456")
    assert (hit.headers["X-Key"], hit.headers["Cookie"]) == ("s3cr3t-key-123456", "session=1")
    assert other.paths == ["/last"] and all("X-Key" not in each.headers for each in other.hits)
    assert "s3cr3t" not in result.output and "li.tile" in result.stdout


def test_rendered_pages_are_rendered_again(shop, getgo, site):
    need("chromium", "chromium")

    def serve(record):
        records = json.dumps("".join(record.format(**row) for row in shop.rows))
        site.page("/", f'<div id="app"></div><script>document.body.innerHTML = {records}</script>')

    serve(shop.OLD)
    getgo("run shop.toml -o out.jsonl --render auto")
    serve(shop.NEW)
    getgo("run shop.toml -o out.jsonl --render auto --mend")
    assert shop.is_in()


def test_wrong_calls(shop, getgo):
    assert "--watch or --repeat" in getgo("run shop.toml --mend --watch", 2).stderr
    shop.write(
        "from getgo import HTMLTask\nclass T(HTMLTask):\n    def handle(self, root, ctx): ...", "tasks.py"
    )
    assert "no selectors" in getgo("mend tasks.py out.jsonl", 2).stderr
    assert "no selectors" in getgo("run tasks.py --mend", 2).stderr
