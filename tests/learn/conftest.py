import tomllib

import pytest

from getgo import Response
from getgo.learn import learn


@pytest.fixture(scope="session")
def teach():
    """Learns from some markup. Gives the rules' page table, and the items that they read."""

    def teach(markup, /, **values):
        response = Response(
            "http://shop.test/list", 200, {"Content-Type": "text/html; charset=utf-8"}, markup.encode()
        )
        learned = learn(response, values)
        return tomllib.loads(learned.rules)["page"][0], learned.items

    return teach
