from ada_url import join_url
from hypothesis import given, settings
from hypothesis import strategies as st

from getgo.urls import join

PIECES = [
    "/",
    "//",
    "\\",
    ".",
    "..",
    "%2e",
    "a",
    "1",
    "x.html",
    "-",
    "?",
    "#",
    ":",
    "@",
    " ",
    "\t",
    "é",
    "http:",
    "/a",
    "//h.test",
    "'",
]
BASES = ["http://h.test/a/b", "https://h.test:8/a/?q=/#f/", "about:blank", "file:///a/b", "nonsense"]


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except ValueError:
        return None


@settings(max_examples=3000)
@given(st.sampled_from(BASES), st.lists(st.sampled_from([*PIECES, "https://"]), max_size=7).map("".join))
def test_the_short_cut_for_plain_names_agrees_with_the_parser(base, href):
    assert outcome(join, base, href) == outcome(join_url, base, href)
