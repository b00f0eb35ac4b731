"""`getgo mcp` as a real process, spoken to through the SDK's client."""

import json
import os
import shutil
import sys
from contextlib import ExitStack, contextmanager
from functools import partial

import jsonschema
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

ENVIRONMENT = {"SHOP_TOKEN": "t0ken-of-the-shop", "OTHER_TOKEN": "t0ken-of-another"}


class Tools:
    """Calling it calls a tool, and checks what holds for every answer."""

    def __init__(self, portal, client, folder):
        self.portal, self.client, self.folder = portal, client, folder
        self.listed = {each.name: each for each in portal.call(client.list_tools).tools}

    def __call__(self, tool, /, **arguments):
        return self.checked(tool, self.begin(tool, **arguments).result())

    def begin(self, tool, /, progress=None, **arguments):
        return self.portal.start_task_soon(
            partial(self.client.call_tool, tool, arguments, progress_callback=progress)
        )

    def checked(self, tool, result):
        (text,) = (each.text for each in result.content)
        answer = result.structured_content
        assert json.loads(text) == answer
        assert len(text.encode()) <= 20_000
        assert result.is_error == (not answer["ok"]) == bool(answer["errors"])
        jsonschema.validate(answer, self.listed[tool].output_schema)
        return answer

    def error(self, tool, /, **arguments):
        answer = self(tool, **arguments)
        assert not answer["ok"]
        return "\n".join(answer["errors"] + answer["advice"])


@contextmanager
def serving(folder, *flags):
    folder.mkdir(exist_ok=True)
    words = ["-m", "getgo", "mcp", "--folder", str(folder), *flags]
    server = StdioServerParameters(command=sys.executable, args=words, env=os.environ | ENVIRONMENT)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Tools(portal, client, folder)


@pytest.fixture
def serve(tmp_path):
    """Starts a server with these flags."""
    with ExitStack() as stack:
        yield lambda *flags: stack.enter_context(serving(tmp_path / "work", *flags))


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    flags = ["--allow-host", "127.0.0.1", "--allow-env", "SHOP_TOKEN"]
    with serving(tmp_path_factory.mktemp("server") / "work", *flags) as tools:
        yield tools


@pytest.fixture
def tools(shared_server):
    """A server that may reach 127.0.0.1 and expand SHOP_TOKEN, with an empty folder."""
    for each in shared_server.folder.iterdir():
        shutil.rmtree(each) if each.is_dir() and not each.is_symlink() else each.unlink()
    return shared_server


@pytest.fixture
def rules(site):
    """Makes the text of a rules file for a page that `site` has."""
    site.page("/", '<h1>Tea</h1><a href="/tea.txt">leaflet</a>')
    site.page("/tea.txt", "Steep it.", type="text/plain")

    def text(settings="", page="", field="", start=None):
        return (
            f'start = "{start or site.url()}"\n[settings]\n{settings}\n'
            f'[[page]]\n{page}\n[page.fields]\nname = "h1"\n{field}\n'
        )

    return text
