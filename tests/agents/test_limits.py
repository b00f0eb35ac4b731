"""What a model cannot do unless the user allows it. Every host here is a loopback site of the test's own."""

import os
import sys

import pytest
from click.testing import CliRunner
from servers import need

from getgo.cli.main import main
from getgo.mcp.limits import Limits, Refused

JOB = {"file": "a.toml", "output": "a.csv"}


@pytest.fixture
def outside(tmp_path):
    """A folder that must stay as it is."""
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "page.html").write_text("<h1>Private</h1>")
    yield folder
    assert os.listdir(folder) == ["page.html"]
    assert (folder / "page.html").read_text() == "<h1>Private</h1>"


@pytest.fixture(params=["absolute", "dots", "link"])
def away(request, tools, outside):
    """A name for that folder."""
    (tools.folder / "link").symlink_to(outside)
    return {"absolute": str(outside), "dots": os.path.relpath(outside, tools.folder), "link": "link"}[
        request.param
    ]


def test_no_argument_leaves_the_folder(tools, site, rules, away):
    page, saved = f"{away}/page.html", JOB | {"rules": rules()}
    (tools.folder / "a.toml").write_text(rules())
    for tool, arguments in [
        ("get", {"url": page}),
        ("learn", {"url": site.url(), "also": [page]}),
        ("try", {"file": page}),
        ("try", {"rules": rules(), "url": page}),
        ("try", {"rules": rules(), "inputs": page}),
        ("run", saved | {"file": f"{away}/a.toml"}),
        ("run", saved | {"output": f"{away}/a.csv"}),
        ("run", saved | {"output": f"{away}/"}),
        ("run", saved | {"inputs": page}),
        ("mend", JOB | {"output": f"{away}/a.csv"}),
        ("status", {"output": f"{away}/a.db"}),
        ("changes", {"output": f"{away}/a.db"}),
    ]:
        assert "outside the working folder" in tools.error(tool, **arguments)
    assert site.hits == []


def test_no_setting_or_option_leaves_the_folder(tools, site, rules, away):
    texts = [
        rules(f"render = {{ screenshot = '{away}' }}"),
        rules(page=f"render = {{ screenshot = '{away}' }}"),
        rules(field=f"file = {{ css = 'a', download = '{away}' }}"),
        rules(
            field=f"inner = {{ css = 'body', fields = {{ file = {{ css = 'a', download = '{away}' }} }} }}"
        ),
    ]
    for name in ("state", "baseline", "cache", "snapshots", "cookies", "ca_file"):
        texts.append(rules(f"{name} = '{away}/page.html'"))
        assert "outside the working" in tools.error(
            "get", url=site.url(), settings={name: f"{away}/page.html"}
        )
    for text in texts:
        assert "outside the working folder" in tools.error("run", **JOB, rules=text)
    assert site.hits == [] and not (tools.folder / "a.toml").exists()


@pytest.mark.parametrize(
    "output, link",
    [
        ("a.csv", "a.csv.state"), ("a.csv", ".a.csv.baseline"), ("a.csv", "a.csv.journal/crawl"),
        ("a.csv", "a.partial.csv"), ("a.db", "a.db-wal"), ("a/", "a/.getgo"), ("a.csv", ".getgo"),
    ],
)  # fmt: skip
def test_no_link_leads_out_from_what_goes_with_an_output(tools, rules, outside, output, link):
    (tools.folder / link).parent.mkdir(exist_ok=True)
    (tools.folder / link).symlink_to(outside)
    assert "--allow-path" in tools.error("run", file="a.toml", output=output, rules=rules())


@pytest.mark.parametrize(
    "output", ["-", "stdout:", "sqlite:../a.db", "sqlite:///../a.db", "file:../a.db", "./"]
)
def test_an_output_is_a_plain_path(tools, site, rules, output):
    assert not tools("run", file="a.toml", output=output, rules=rules())["ok"]
    assert site.hits == [] and list(tools.folder.iterdir()) == []


def test_file_urls_standard_input_and_hidden_files_are_not_read(tools, rules, outside):
    (tools.folder / ".env").write_text("KEY=1")
    assert "starts with http" in tools.error("get", url=(outside / "page.html").as_uri())
    assert "not an absolute http" in tools.error("try", rules=rules(start=(outside / "page.html").as_uri()))
    assert "not a path" in tools.error("get", url="-")
    assert "not a path" in tools.error("run", **JOB, rules=rules(), inputs="-")
    assert not tools("run", **JOB, rules=rules(), urls=["-"])["ok"]
    assert "hidden" in tools.error("get", url=".env")
    assert "hidden" in tools.error("run", **JOB | {"output": ".mcp.json"}, rules=rules())


def test_what_a_site_sends_is_kept_apart_from_code_and_state(tools, rules):
    for folder in ("", ".", "src", ".git/hooks"):
        assert not tools("run", **JOB, rules=rules(field=f"f = {{ css = 'a', download = '{folder}' }}"))["ok"]
    assert list(tools.folder.iterdir()) == []
    text = rules("cache = 'cache'\ncookies = 'a=1'", field="f = { css = 'a', download = 'downloads/tea' }")
    (item,) = tools("run", **JOB, rules=text)["items"]
    assert tools("get", url=item["f"])["text"] == "Steep it."
    assert "sites have sent" in tools.error("run", **JOB, settings={"state": item["f"]})
    assert "hold state" in tools.error("try", rules=rules(page="name = 'getgo_rows'"))


@pytest.mark.parametrize(
    "name, value",
    [
        ("chromium", "browser"), ("plugins", ["mine"]), ("client", "mine"), ("private", True), ("workers", 2),
        ("private_hosts", ["127.0.0.2"]), ("repeat", 1), ("metrics", "127.0.0.1:0"), ("progress", True),
    ],
)  # fmt: skip
def test_other_settings_are_refused_in_calls_and_in_rules(tools, site, rules, name, value):
    assert "Only the user can allow it" in tools.error("get", url=site.url(), settings={name: value})
    assert name in tools.error(
        "run", **JOB, rules=rules(f"{name} = {str(value).lower() if value is True else repr(value)}")
    )
    assert site.hits == []


@pytest.mark.parametrize("value", [True, False, "", 0])
def test_a_setting_that_is_added_later_is_refused(value):
    with pytest.raises(Refused, match="--allow-setting brand_new"):
        Limits().confined({"brand_new": value})


def test_no_python_file_is_run(tools, site):
    (tools.folder / "a.PY").write_text("open('ran', 'w')")
    for tool in ("try", "run", "mend"):
        output = {} if tool == "try" else {"output": "a.csv"}
        assert "--allow-python" in tools.error(tool, file="a.PY", **output)
    assert not (tools.folder / "ran").exists()


def test_only_allowed_variables_are_expanded_and_no_answer_shows_them(tools, site, rules):
    text = rules(start=site.url("/?key=${OTHER_TOKEN}"))
    assert "--allow-env OTHER_TOKEN" in tools.error("try", rules=text)
    assert "--allow-env" in tools.error("get", url=site.url(), settings={"headers": {"A": "${OTHER_TOKEN}"}})
    assert site.hits == []
    site.route("/", lambda request: f"<h1>Hello {request.headers['X-Key']}</h1>")
    got = tools("get", url=site.url(), selector="h1", settings={"headers": {"X-Key": "${SHOP_TOKEN}"}})
    ran = tools("run", **JOB, rules=rules('headers = { X-Key = "${SHOP_TOKEN}" }'))
    assert got["matches"] == [ran["items"][0]["name"]] == ["Hello ${SHOP_TOKEN}"]
    assert site.hits[-1].headers["X-Key"] == "t0ken-of-the-shop"
    assert "Hello ${SHOP_TOKEN}" in tools("get", url="a.csv")["text"]


def test_by_default_no_tool_reaches_a_private_address(serve, site, rules):
    tools = serve()
    for url in (site.url(), f"http://localhost:{site.port}/"):
        for tool, arguments in [
            ("get", {"url": url}),
            ("get", {"url": url, "settings": {"client": "curl"}}),
            ("learn", {"url": url}),
            ("try", {"rules": rules(start=url)}),
            ("run", JOB | {"rules": rules(start=url), "replace": True}),
        ]:
            assert "--allow-host" in tools.error(tool, **arguments)
    assert site.hits == []


def test_an_allowed_host_leads_to_no_other(tools, site, make_site, rules):
    inner = make_site(host="127.0.0.2")
    hidden, away = inner.page("/", "<h1>Inside</h1>"), site.redirect("/away", inner.url())
    for client in ("http", "curl"):
        assert "--allow-host" in tools.error("get", url=away, settings={"client": client})
    assert "--allow-setting proxies" in tools.error("try", rules=rules(f"proxies = ['{inner.origin}']"))
    assert not tools("try", rules=rules(field=f"more = {{ ajax = '{hidden}', css = 'h1' }}"))["ok"]
    assert not tools("try", rules=rules() + f"[login]\nurl = '{hidden}'\nfields = {{ user = 'me' }}")["ok"]
    assert f"{hidden} was not fetched" in tools.error("run", **JOB, rules=rules(), urls=[site.url(), hidden])
    assert inner.hits == []


def test_nor_does_it_in_the_browser(tools, site, make_site):
    need("chromium", "chromium")
    inner = make_site(host="127.0.0.2")
    script = f"fetch('{inner.page('/', 'Inside')}').catch(() => document.body.append('refused'))"
    url = site.page("/", f"<body><iframe src='{inner.url()}'></iframe><script>{script}</script>")
    assert tools("get", url=url, render=True, form="text")["text"] == "refused"
    assert inner.hits == []


def test_no_database_server_is_reached(tools, site, rules):
    for url in (f"postgresql://me:hush@127.0.0.1:{site.port}/db", f"redis://127.0.0.1:{site.port}"):
        for tool, arguments in [
            ("run", {"file": "a.toml", "output": url, "rules": rules()}),
            ("run", JOB | {"rules": rules(f"state = '{url}'")}),
            ("status", {"output": url}),
            ("changes", {"output": url}),
        ]:
            error = tools.error(tool, **arguments)
            assert "--allow-database" in error and "hush" not in error


def test_flags_lift_the_limits_and_win_over_rules(serve, site, rules, dsn, tmp_path):
    tools = serve(
        "--allow-private", "--allow-python", "--allow-path", str(tmp_path / "more"), "--allow-database", dsn,
        "--allow-setting", "proxies", "--user-agent", "The user's", "--max-answer", "5000",
    )  # fmt: skip
    assert tools("run", file="../more/a.toml", output="../more/a.csv", rules=rules("user_agent = 'x'"))["ok"]
    assert site.hits[-1].headers["User-Agent"] == "The user's"
    shown = tools.client.instructions.partition("outputs: ")[2].split()[0]
    assert tools("run", file="../more/a.toml", output=shown)["item_count"] == 1
    assert tools("status", output=shown)["crawls"][0]["done"] == 1
    (tools.folder / "a.py").write_text(
        "from getgo import Page, css\nclass Tea(Page):\n    name: str = css('h1')"
    )
    assert tools("try", file="a.py", url=site.url())["items"] == [{"name": "Tea"}]
    assert tools("run", file="a.py", output="a.csv", urls=[site.url()])["item_count"] == 1
    assert tools("get", url=site.url(), settings={"proxies": [site.origin]})["ok"]
    assert site.hits[-1].path == site.url()
    assert len(tools("get", url=site.page("/long", "word " * 5000))["text"]) < 5000


def test_a_home_folder_is_no_default(tmp_path, monkeypatch):
    monkeypatch.setenv("USERPROFILE" if sys.platform == "win32" else "HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["mcp"])
    assert result.exit_code == 2 and "--folder" in result.stderr


def test_a_host_with_a_port_is_refused_since_all_its_ports_would_open(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["mcp", "--allow-host", "localhost:8000"])
    assert result.exit_code == 2 and "all its ports" in result.stderr
