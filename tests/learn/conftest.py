import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from getgo import Response
from getgo.dryrun.fakes import response_of
from getgo.learn import learn
from getgo.learn.trials import read_page
from getgo.pages.read.part import whole_page


@pytest.fixture(scope="session")
def teach():
    """Learns from some markup, and from that of the pages in `also`. Gives the page table, and its items."""

    def teach(markup, /, also=(), url="", **values):
        pages = [
            Response(url, 200, {"Content-Type": "text/html; charset=utf-8"}, each.encode())
            for each in (markup, *also)
        ]
        learned = learn(pages[0], values, also=pages[1:])
        return tomllib.loads(learned.rules)["page"][0], learned.items

    return teach


@pytest.fixture(scope="session")
def getgo():
    def getgo(*arguments):
        command = [Path(sys.executable).with_name("getgo"), *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8")

    return getgo


@pytest.fixture(scope="session")
def apply():
    """Gives the items that a page table reads in some markup."""
    return lambda table, markup: read_page(table, whole_page(response_of(markup), "html5"))[0]
