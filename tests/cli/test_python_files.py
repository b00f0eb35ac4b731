"""What a Python file offers to `getgo run`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

TITLE = """
from dataclasses import dataclass
from getgo import *
from getgo import HTMLTask, Page, arun, crawl, css, run, start

@dataclass
class Title(HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.store({"by": type(self).__name__, "name": root.text("h1")})
""".replace("from getgo import *\n", "")


def items(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    "start",
    [
        "start = URL",
        "start = [URL]",
        "start = Title(URL)",
        "start = (Title(url) for url in [URL])",
        "def start(): return [URL]",
        "def start(): yield Title(URL)",
        "async def start(): yield URL",
    ],
)
def test_start_is_urls_or_tasks_or_a_function_that_gives_them(getgo, shop, write, start):
    file = write("a.py", f"{TITLE}\nURL = {shop.url('/p/1')!r}\n{start}\n")
    assert items(getgo("run", file)) == [{"by": "Title", "name": "Tea 1"}]


def test_urls_go_to_the_only_class_that_needs_no_more(getgo, shop, write):
    file = write("a.py", Path("shop.py").read_text().replace("start = ", "unused = "))
    assert len(items(getgo("run", file, shop.url()))) == 3


def test_among_several_classes_start_or_a_flag_chooses(getgo, shop, write):
    url, source = shop.url("/p/1"), f"{TITLE}\nclass Other(Title): pass\n"
    unclear = getgo("run", write("a.py", source), url)
    assert unclear.exit_code == 2
    assert "Title, Other. Choose one with --task" in unclear.stderr
    assert items(getgo("run", "a.py", url, "--task", "Other"))[0]["by"] == "Other"
    write("a.py", f"{source}start = [Other({shop.url('/p/2')!r})]")
    assert items(getgo("run", "a.py", url)) == [{"by": "Other", "name": "Tea 1"}]


def test_a_class_that_knows_its_own_request_needs_no_start(getgo, shop, write):
    source = f"""
    from getgo import TextTask
    class Index(TextTask):
        def request(self): return "{shop.url("/p/2")}"
        def handle(self, text, ctx): ctx.store({{"start": text[:9]}})
    """
    assert items(getgo("run", write("a.py", source))) == [{"start": "<h1>Tea 2"}]
    assert "from a URL alone" in getgo("run", "a.py", shop.url()).stderr
    assert "<h1>Tea 3" in getgo("try", "a.py", shop.url("/p/3")).stdout


def test_pages_are_taken_in_order_with_imported_ones_and_without_bases(getgo, shop, write):
    write("fronts.py", 'from getgo import Page\nclass Front(Page, url="/", follow="a"): pass')
    source = f"""
    from getgo import Page, css
    from fronts import Front
    class Named(Page):
        name: str = css("h1")
    class Product(Named, url="/p/{{id}}"):
        price: float = css(".price")
    pages = 12
    start = "{shop.url()}"
    settings = {{"max_pages": 2}}
    """
    assert items(getgo("run", write("a.py", source))) == [{"name": "Tea 1", "price": 1.5}]


def test_a_file_named_like_a_library_does_not_hide_it(shop, spawn):
    Path("shop.py").rename("csv.py")
    command = [Path(sys.executable).with_name("getgo"), "run", "csv.py", "-o", "out.csv"]
    subprocess.run(command, check=True, capture_output=True)
    assert len(Path("out.csv").read_text().splitlines()) == 4


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("run(Title(URL))", "starts a crawl of its own as it loads (a.py:12)"),
        ("import asyncio; asyncio.run(arun(Title(URL)))", "starts a crawl of its own"),
        ("def broken(:", "line 12"),
        ("import nothing_of_the_kind", "No module named 'nothing_of_the_kind' (a.py:12)"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("class P(Page): name: str = css('a[')", "(a.py:12)"),
        ("settings = {'per_hots': 1}", 'Did you mean "per_host"'),
        ("settings = 3", "must be a dict"),
        ("start = 3", "not a int"),
        ("start = [Title]", "is a class"),
        ("def start(): return 1 / 0", "ZeroDivisionError"),
        ("pass", "nowhere to start"),
        ("del Title", "no Page or task class"),
    ],
)
def test_a_wrong_file_exits_2_and_fetches_nothing(getgo, shop, write, line, told):
    result = getgo("run", write("a.py", f"{TITLE}URL = {shop.url()!r}\n{line}\n"))
    assert (result.exit_code, shop.hits) == (2, [])
    assert told in result.stderr


def test_try_reads_a_file_up_to_its_own_run(getgo, shop, write):
    result = getgo("try", write("a.py", f"{TITLE}run(Title({shop.url()!r}))"), shop.url("/p/1"))
    assert (result.exit_code, shop.paths) == (0, ["/p/1"])


def test_a_snapshot_that_python_saved_replays_its_task(getgo, shop):
    shop.page("/p/2", "<h1>Tea 2</h1>")
    told = subprocess.run([sys.executable, "shop.py"], capture_output=True, text=True).stderr
    replay = getgo(*re.search(r"getgo (try .*)", told)[1].split())
    assert replay.stdout.startswith(f"Product on {shop.url('/p/2')}")
