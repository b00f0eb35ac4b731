"""What a model can do with the tools."""

import asyncio
import csv
import json
import shlex
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from click.testing import CliRunner
from loopback import eventually

from getgo import errors
from getgo.cli.main import main

WORDS = ["Amber", "Birch", "Cedar", "Dune", "Ember", "Fjord", "Glen", "Heath", "Isle", "Juniper"]
OLD = '<div class="card"><h3><a href="/p/{0}">{1}</a></h3><span class="price">£{2}.50</span></div>'
NEW = '<article class="tile"><h2><a href="/p/{0}">{1}</a></h2><b class="amount">£{2}.50</b></article>'
GETGO = [sys.executable, "-m", "getgo"]


def stock(site, card=OLD, dearer=()):
    for page, path in enumerate(["/", "/?page=2"]):
        numbers = range(page * 10, page * 10 + 10)
        cards = [card.format(n, f"{WORDS[n % 10]} mug {n}", 5 + n + 30 * (n in dearer)) for n in numbers]
        site.page(path, f"<main>{''.join(cards)}" + '<a class="next" href="/?page=2">Next</a>' * (not page))


def test_the_tools_are_listed_with_schemas_and_hints(tools):
    assert list(tools.listed) == ["get", "learn", "try", "run", "mend", "status", "changes"]
    assert [name for name, each in tools.listed.items() if not each.annotations.read_only_hint] == [
        "run",
        "mend",
    ]
    for each in tools.listed.values():
        assert len(each.description) < 2000
        assert all(argument["description"] for argument in each.input_schema["properties"].values())
        assert "untrusted" in each.output_schema["properties"]


def test_a_job_from_an_unknown_page_to_mended_rules_that_run_with_no_model(tools, site):
    stock(site)
    assert "Birch mug 1" in tools("get", url=site.url())["text"]
    learned = tools("learn", url=site.url(), values={"title": "Birch mug 1", "price": "£6.50"})
    assert (learned["item_count"], learned["checks"][0]["role"]) == (10, "next")
    tried = tools("try", rules=learned["rules"])
    assert tried["items"][1] == {"title": "Birch mug 1", "price": 6.5, "url": site.url("/p/1")}
    assert (tried["links"], list(tools.folder.iterdir())) == ([site.url("/?page=2")], [])

    job = {"file": "shop.toml", "output": "shop.db"}
    ran = tools("run", **job, rules=learned["rules"], track=True)
    assert (ran["ok"], ran["finished"], ran["item_count"]) == (True, True, 20)
    assert tools("try", file="shop.toml")["rules"] == learned["rules"]
    assert tools("status", output="shop.db")["crawls"][0]["done"] == 2

    stock(site, dearer=[3])
    subprocess.run([*GETGO, *shlex.split(ran["command"])[1:]], cwd=tools.folder, check=True)
    (change,) = tools("changes", output="shop.db")["changes"]
    assert (change["old"], change["new"]) == ({"price": 8.5}, {"price": 38.5})
    assert tools("changes", output="shop.db", kind="gone")["changes"] == []

    stock(site, NEW, dearer=[3])
    failed = tools("run", **job)
    assert "0 rows, and the last good run had 20" in failed["errors"][0]
    assert "call mend" in failed["advice"][0]
    assert "article.tile" in tools("mend", **job)["diff"]
    assert (tools.folder / "shop.toml").read_text() == learned["rules"]
    assert tools("mend", **job, write=True)["written"]
    assert tools("run", **job)["ok"]
    assert "had no --track" in tools("changes", output="shop.db")["warnings"][0]
    with closing(sqlite3.connect(tools.folder / "shop.db")) as db:
        assert db.execute("SELECT count(title), count(price) FROM card").fetchone() == (20, 20)

    site.page("/", "<h1>Checking your browser</h1>")
    site.page("/?page=2", "<h1>Checking your browser</h1>")
    assert "block page" in tools.error("mend", **job, write=True)


def test_the_rules_in_the_description_of_try_run(tools, site):
    site.page("/", '<a class="product" href="/p/7">Tea</a>')
    site.page("/p/7", '<h1>Tea</h1><p class="price">£2.50</p><i class="tag">green</i>')
    example = tools.listed["try"].description.split("\n\n")[2].replace("https://shop.example/", site.url())
    ran = tools("run", file="shop.toml", output="shop.jsonl", rules=example)
    assert (ran["ok"], ran["items"]) == (True, [{"id": "7", "title": "Tea", "price": 2.5, "tags": ["green"]}])


def test_get_gives_content_matches_and_tables_and_marks_them_untrusted(tools, site):
    article = (
        "<article><h1>Tea</h1><p>" + "Steep the leaves for three minutes, then pour. " * 9 + "</article>"
    )
    table = "<table><tr><th>Size<th>Stock<tr><td>S<td>3</table>"
    url = site.page("/", f'<nav><a href="/menu">Menu</a></nav>{article}{table}')
    content = tools("get", url=url, form="content")
    assert "Steep" in content["text"] and "Menu" not in content["text"]
    assert "text" in content["untrusted"].partition(":")[0]
    assert tools("get", url=url, selector="td")["matches"] == ["S", "3"]
    assert tools("get", url=url, selector="a", attr="href")["matches"] == ["/menu"]
    assert tools("get", url=url, form="tables")["tables"] == [[{"Size": "S", "Stock": "3"}]]
    data = site.page("/api", '{"a": [0, 0.12345678901234567890123]}', type="application/json")
    assert tools("get", url=data, selector="$.a[*]")["matches"] == [0, "0.12345678901234567890123"]
    (tools.folder / "saved.html").write_text('<a href="/x">x</a>')
    assert tools("get", url="saved.html", form="links", saved_from=url)["matches"] == [site.url("/x")]


@pytest.mark.parametrize("asked", [{"form": "text"}, {"selector": "td"}, {"form": "tables"}])
def test_a_long_page_comes_in_parts_that_add_up(tools, site, asked):
    cells = [f'{number} 茶 "{"x" * 40}"' for number in range(900)]
    tables = [cells[:2], cells[2:800], cells[800:]]
    url = site.page(
        "/", "".join("<table><tr><th>a" + "".join(f"<tr><td>{c}" for c in t) + "</table>" for t in tables)
    )
    parts = [tools("get", url=url, **asked)]
    while "next_offset" in parts[-1]:
        assert parts[-1]["cut"]
        parts.append(tools("get", url=url, **asked, offset=parts[-1]["next_offset"]))
    assert 2 < len(parts) < 6 and not parts[-1]["cut"]
    if "text" in parts[0]:
        assert "".join(each["text"] for each in parts) == " ".join(f"a {' '.join(each)}" for each in tables)
    elif "matches" in parts[0]:
        assert [match for each in parts for match in each["matches"]] == cells
    else:
        assert [row["a"] for each in parts for table in each["tables"] for row in table] == cells


def test_huge_and_odd_values_are_cut_in_every_answer(tools, site, rules):
    text = rules(page='key = "url"', field='url = { request = "url" }')
    site.page("/", f"<h1>{'茶' * 200_000}</h1>")
    for answer in (
        tools("try", rules=text),
        tools("run", file="a.toml", output="a.db", rules=text, track=True),
    ):
        assert answer["ok"] and answer["items"][0]["name"].startswith("茶茶")
        assert any("of 200,000 characters" in each for each in answer["cut"])
    assert tools("changes", output="a.db")["cut"]
    assert tools("get", url=site.url(), **{"x" * 50_000: 1})["cut"]
    wide = json.dumps({f"key {number}": number for number in range(20_000)})
    for body in (wide, "[" * 150 + "]" * 150, json.dumps({"k" * 50_000: 1})):
        answer = tools("get", url=site.page("/api", body, type="application/json"))
        assert answer["ok"] and answer["cut"]
    assert tools("get", url=site.page("/api", r'["half \ud83d"]', type="application/json"))["ok"]


def test_calls_may_overlap(tools, site):
    stock(site)
    text = tools("learn", url=site.url())["rules"]
    calls = [
        call
        for number in range(4)
        for call in [
            ("run", {"file": f"{number}.toml", "output": f"{number}.db", "rules": text}),
            ("try", {"rules": text}),
            ("learn", {"url": site.url()}),
            ("get", {"url": site.url(), "selector": "//h3"}),
        ]
    ]
    begun = [(tool, tools.begin(tool, **arguments)) for tool, arguments in calls]
    answers = [tools.checked(tool, each.result()) for tool, each in begun]
    assert [each.get("item_count") or each["total"] for each in answers] == [20, 10, 10, 10] * 4


def test_mistakes_are_told_in_the_tools_own_terms(tools, site, rules):
    assert 'Did you mean "max_pages"?' in tools.error("run", file="a.toml", output="a.csv", maxpages=1)
    assert tools.error("get") == "argument url: Field required"
    assert "rules:8: items.n: type is one of" in tools.error(
        "try", rules=rules(field='n = {css="a", type="x"}')
    )
    assert "give the argument values" in tools.error("try", rules=rules(start=site.url("/{id}")))
    assert "give the argument render" in tools.error("learn", url=site.url(), values={"price": 12.5})
    tried = tools("try", rules=rules(field='n = {css="a", type="int"}'))
    assert [each["raw"] for each in tried["fields"] if "error" in each] == ["leaflet"]
    assert "errors" in tried["untrusted"]


def test_saving_replaces_only_rules_and_only_when_asked(tools, site, rules):
    job = {"output": "a.csv", "rules": rules()}
    (tools.folder / "pyproject.toml").write_text("[project]\n")
    assert "not a rules file" in tools.error("run", file="pyproject.toml", **job, replace=True)
    assert "a .toml file" in tools.error("run", file="a.py", **job)
    assert "not valid TOML" in tools.error("run", file="a.toml", output="a.csv", rules="start = ")
    assert [each.name for each in tools.folder.iterdir()] == ["pyproject.toml"]
    assert tools("run", file="a.toml", **job, max_pages=0)["pending"] == 1
    assert site.hits == []
    job["rules"] = rules(field='link = "a"')
    assert "replace: true" in tools.error("run", file="a.toml", **job)
    ran = tools("run", file="a.toml", **job, replace=True)
    assert (ran["resumed"], ran["items"]) == (False, [{"name": "Tea", "link": "leaflet"}])


def test_a_file_that_no_run_wrote_is_replaced_only_when_asked(tools, rules):
    (mine := tools.folder / "package.json").write_text("{}")
    job = {"file": "a.toml", "output": "package.json", "rules": rules()}
    assert "replace: true" in tools.error("run", **job)
    assert mine.read_text() == "{}"
    assert tools("run", **job, replace=True)["ok"] and tools("run", **job)["ok"]


@pytest.fixture
def held(site, rules):
    """Rules for six pages, of which the last answers only once the event is set."""
    text, gate = rules(page='follow = "a"'), threading.Event()

    async def last(request):
        while not gate.is_set():
            await asyncio.sleep(0.01)
        return "<h1>5</h1>"

    site.page("/", "<h1>0</h1>" + "".join(f'<a href="/{number}">on</a>' for number in range(1, 6)))
    for number in range(1, 5):
        site.page(f"/{number}", f"<h1>{number}</h1>")
    site.route("/5", last)
    return text, gate


@pytest.mark.parametrize("ending", ["cancel", "max_seconds"])
def test_a_long_run_reports_progress_stops_and_resumes(tools, site, held, ending):
    (text, gate), told, job = held, [], {"file": "a.toml", "output": "a.csv"}

    async def progress(done, total, message):
        told.append((done, total))

    if ending == "cancel":
        running = tools.begin("run", progress, **job, rules=text)
        eventually(lambda: (5, 6) in told)
        assert told == sorted(set(told))
        assert tools("status", output="a.csv")["crawls"][0]["pending"] == 1
        assert not tools("run", **job)["ok"]
        running.cancel()
        eventually(lambda: not site.in_flight)
    else:
        stopped = tools("run", **job, rules=text, max_seconds=0.3)
        assert (stopped["ok"], stopped["finished"]) == (True, False)
        assert "Call run again" in stopped["advice"][0]
    gate.set()
    resumed = tools("run", **job)
    assert (resumed["ok"], resumed["resumed"], resumed["finished"], resumed["done"]) == (True, True, True, 6)
    with open(tools.folder / "a.csv", encoding="utf-8-sig") as file:
        assert sorted(row["name"] for row in csv.DictReader(file)) == list("012345")
    assert ending != "cancel" or site.paths.count("/1") == 1


def test_nothing_but_protocol_reaches_standard_output_and_closing_it_ends_a_run(tmp_path, site, held):
    (tmp_path / "loud.py").write_text(
        "from getgo import Page, css\nprint('loading', flush=True)\n"
        f"start = [{site.url()!r}]\nclass Loud(Page, follow='a'):\n"
        "    name: str = css('h1', convert=lambda text: print(text) or text)\n"
    )
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    call = {"name": "run", "arguments": {"file": "loud.py", "output": "a.csv"}, "_meta": {"progressToken": 1}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]
    command = [*GETGO, "mcp", "--allow-python", "--allow-private"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0"} | each).encode() + b"\n" for each in messages)
        server.stdin.flush()
        while json.loads(server.stdout.readline()).get("params", {}).get("progress") != 5:
            pass
        server.stdin.close()
        assert all(json.loads(line)["jsonrpc"] for line in server.stdout)
    assert server.returncode == 0
    assert "5 done" in CliRunner().invoke(main, ["status", str(tmp_path / "a.csv")]).output


def test_without_the_extra_the_command_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    result = CliRunner().invoke(main, ["mcp"])
    assert result.exit_code == 2 and "[mcp]" in result.stderr
