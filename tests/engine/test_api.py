"""The natural call works, and a mistaken one is caught."""

import inspect
import subprocess
import sys
import traceback
from dataclasses import fields
from pathlib import Path

import pytest
from scrapers import Do, Walk, tree
from sqlalchemy import create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedAsDataclass, Session, mapped_column

from getgo import (
    Keywords,
    Page,
    Request,
    RunFailed,
    Scraper,
    SequentialRunner,
    Settings,
    UsageError,
    Visit,
    crawl,
    css,
    run,
    start,
    stream,
)
from getgo.messages.request import RequestChanges


class Title(Page, follow="a"):
    text: str = css("h1")


@pytest.fixture
def scraper(site):
    site.page("/b", "<h1>B</h1><a href=/>")
    return Scraper([Title], site.page("/", "<h1>A</h1><a href=/b>"), concurrency=1)


def test_run_and_start_take_a_scraper_and_fill_a_list(scraper, site):
    report = run(scraper, items := [])
    assert (items, report.fill_rates) == ([Title(text="A"), Title(text="B")], {"Title.text": 1})
    running = start(scraper, items)
    running.add(Visit(site.page("/c", "<h1>C")))
    assert running.wait().items == 3 == len(items) - 2


async def test_stream_takes_a_scraper(scraper):
    assert [item.text async for item in stream(scraper)] == ["A", "B"]


def test_the_calls_settings_win_and_its_plugins_are_added(scraper):
    class Seen(list):
        on_done = list.append

    report = run(scraper, [], max_pages=1, plugins=[seen := Seen()], runner=SequentialRunner())
    assert (len(seen), report.pending, report.fill_rates) == (1, 1, {"Title.text": 1})


def test_a_scrapers_parts_can_be_passed_on(scraper):
    with scraper.active():
        assert run(scraper.tasks, [], **scraper.settings).items == 2
    assert crawl([Title], scraper.tasks[0].url, [], runner=SequentialRunner()).items == 2


def test_a_visit_outside_a_scraper_says_what_is_missing(site):
    with pytest.raises(RunFailed, match="give run a Scraper"):
        run(Visit(site.page("/")), [])


@pytest.mark.parametrize("bases", [(), (MappedAsDataclass,)], ids=["plain", "dataclass"])
def test_an_orms_session_gets_the_rows_that_were_stored(site, bases):
    class Base(*bases, DeclarativeBase): ...

    class Row(Base):
        __tablename__ = "row"
        url: Mapped[str] = mapped_column(primary_key=True)

    class Orm(Session):
        store = Session.add

    Base.metadata.create_all(engine := create_engine("sqlite://"))
    with Orm(engine) as session:
        storer = type("Tx", (), {name: getattr(session, name) for name in ("store", "commit", "rollback")})()
        run(Do(site.page("/"), lambda ctx: ctx.store(Row(url=ctx.response.url))), storer)
        assert session.scalars(select(Row.url)).all() == [site.url("/")]
    engine.dispose()


def test_any_object_reaches_a_list_but_fails_its_task_in_a_file(site, tmp_path):
    things = [object(), "text", (1, 2)]
    task = Do(site.page("/"), lambda ctx: [*map(ctx.store, things)] and None)
    run(task, items := [])
    assert list(map(id, items)) == list(map(id, things))
    with pytest.raises(RunFailed, match="is not an item") as failed:
        run([task, Walk(tree(site, 3))], tmp_path / "out.jsonl")
    assert (failed.value.report.failed, failed.value.report.items) == (1, 3)


def test_mypy_rejects_a_wrong_name_or_value(tmp_path):
    program = """from pathlib import Path
from getgo import *
def calls(task: HTMLTask, scraper: Scraper, request: Request) -> None:
    run(task, [], concurrency=4, hosts=["a"], state=Path("s"), runner=SequentialRunner(delay=1))
    run(scraper, "a.csv"), run(scraper.tasks, **scraper.settings), request.replace(params={"a": 1})
    run(task, concurency=4)
    run(task, per_host="many")
    crawl([], robots="never")
    Scraper([], retry=2)
    ConcurrentRunner(8, timeout="1")
    request.replace(header={})"""
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", f"--cache-dir={tmp_path}"]
    checked = subprocess.run([*command, "-c", program], cwd=Path(__file__).parents[2], capture_output=True)
    lines = [line.split(b":")[1] for line in checked.stdout.splitlines() if b"error:" in line]
    assert list(map(int, lines)) == [6, 7, 8, 9, 10, 11], checked.stdout.decode()


def test_the_typed_keywords_are_the_settings_and_the_arguments_of_a_request():
    assert list(Keywords.__annotations__) == [each.name for each in fields(Settings)]
    assert list(RequestChanges.__annotations__) == list(inspect.signature(Request).parameters)


POST = {"url": "http://h.test/a?b=1", "data": {"x": "1"}, "headers": {"X-Own": "1"}, "priority": 3}


@pytest.mark.parametrize(
    "changes",
    [
        {"params": {"page": 2}},
        {"data": None, "json": {"a": 1}},
        {"data": b"raw"},
        {"method": "put", "accept": 404},
        {"url": "HTTP://me:pw@Other.test/é#top"},
        {
            "timeout": 3,
            "render": True,
            "client": "curl",
            "idempotent": True,
            "plugins": [print],
            "priority": 0,
        },
    ],
)
def test_replace_gives_what_the_constructor_would(changes):
    names = [*RequestChanges.__annotations__.keys() - {"params", "data", "json"}, "body", "host"]
    replaced, made = Request(**POST).replace(**changes), Request(**POST | changes)
    assert {name: getattr(replaced, name) for name in names} == {name: getattr(made, name) for name in names}


def test_replace_keeps_what_the_engine_set_and_refuses_other_names():
    request = Request("http://h.test/").derive(referer="http://h.test/from").replace(json=[1])
    assert (request.method, request.body, request.referer) == ("POST", b"[1]", "http://h.test/from")
    assert request.replace(headers={"A": "1"}).headers == {"A": "1"}
    with pytest.raises(UsageError, match='Did you mean "headers"'):
        request.replace(header={})
    with pytest.raises(UsageError, match="control characters"):
        request.replace(headers={"A": "1\r\nB: 2"})


def test_a_failed_runs_traceback_has_the_users_frames_and_few_others(site):
    def frames_of(task):
        with pytest.raises(RunFailed) as failed:
            run(task, [])
        return "".join(traceback.format_exception(failed.value))

    site.page("/", "<p>")
    assert frames_of(Walk(site.url("/gone"))).count('  File "') <= 4
    assert "<lambda>" in frames_of(Do(site.url("/"), lambda ctx: ctx.store(None)))
