import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from getgo import windows
from getgo.cli.main import main


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    (folder := tmp_path / "Zoë's files").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def getgo():
    return lambda *words: CliRunner().invoke(main, words, catch_exceptions=False)


@pytest.fixture
def shop(site):
    """A front page that links to three products, and shop.toml, which reads them."""
    site.page("/", "".join(f'<a href="/p/{number}">product</a>' for number in (1, 2, 3)))
    for number in (1, 2, 3):
        site.page(f"/p/{number}", f"<h1>茶 {number}</h1>")
    rules = f"""start = ["{site.url()}"]
        [[page]]
        url = "/"
        follow = ["a"]
        [[page]]
        name = "product"
        url = "/p/{{id}}"
        fields = {{ name = "h1" }}"""
    Path("shop.toml").write_text(rules)
    return site


@pytest.fixture
def excel(monkeypatch):
    """Opens a file as Excel does. Elsewhere than on Windows, renaming it is made to fail in the same way."""
    monkeypatch.setattr(windows, "_PAUSES", (0.01,))

    @contextmanager
    def really(path, *, readable=True):
        import _winapi

        access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
        handle = _winapi.CreateFile(os.path.abspath(path), access, readable, 0, _winapi.OPEN_EXISTING, 0, 0)
        try:
            yield
        finally:
            _winapi.CloseHandle(handle)

    @contextmanager
    def feigned(path):
        def rename(source, target, real=os.replace):
            if os.path.abspath(target) != os.path.abspath(path):
                return real(source, target)
            error = PermissionError(13, "Access is denied", source, None, target)
            error.winerror = 32 if source == target else 5
            raise error

        with monkeypatch.context() as patch:
            patch.setattr(os, "rename", rename)
            patch.setattr(os, "replace", rename)
            yield

    return really if sys.platform == "win32" else feigned
