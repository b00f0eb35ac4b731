"""What the tests of pages share."""

import textwrap

import pytest

from getgo import load_rules


class Kept(list):
    def store(self, item):
        self.append(item)


@pytest.fixture
def kept():
    """A storer that is a list."""
    return Kept()


@pytest.fixture
def rules(tmp_path):
    """Writes rules.toml and loads it."""

    def load(text):
        path = tmp_path / "rules.toml"
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return load_rules(path)

    return load
