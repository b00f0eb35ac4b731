import io
import logging
import re
import sys

import pytest

from getgo import Report
from getgo.watch import progress
from getgo.watch.screen import Screen
from getgo.watch.summary import span, summary


class Terminal(io.StringIO):
    def isatty(self):
        return True


class NotebookCell(io.StringIO):
    __module__ = "ipykernel.iostream"


def test_a_run_is_quiet_by_default(site, titles, capsys):
    titles(site.page("/", "<p>"))
    assert capsys.readouterr() == ("", "")


def test_off_a_terminal_there_are_plain_lines(site, titles, capsys, monkeypatch):
    monkeypatch.setattr(progress, "PERIOD", 0.05)
    titles(site.page("/bad", "<p>"), site.page("/slow", "<h1>", wait=0.5), progress=True)
    told = capsys.readouterr().err
    assert len(re.findall(r"(?m)^\d\d:\d\d:\d\d failed: 'h1' matched nothing", told)) == 1
    assert re.search(r"(?m)^\d\d:\d\d:\d\d 0 done, 1 queued, 1 failed", told)
    assert "\n1 done, 1 failed, 0 skipped, 0 pending" in told
    assert not {"\r", "\x1b"} & set(told)


@pytest.mark.parametrize("kind", [Terminal, NotebookCell])
def test_the_line_is_live_and_a_flood_of_failures_is_only_counted(site, titles, monkeypatch, kind):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    monkeypatch.setattr(sys, "stderr", stream := kind())
    site.page("*", "<p>")
    titles(*(site.url(f"/{n}") for n in range(9)), site.page("/slow", "<h1>", wait=1), progress=True)
    assert "\r0 done, 1 queued, 9 failed" in stream.getvalue()
    assert stream.getvalue().count("failed: ") == 3
    assert sys.stderr is stream


def test_a_half_written_line_is_not_drawn_over(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    monkeypatch.setattr(sys, "stdout", stream)
    screen = Screen()
    screen.open()
    screen.draw("abc")
    print("x", end="")
    screen.draw("def")
    print("y")
    screen.close()
    assert stream.getvalue() == "\rabc\r   \rxy\n"


def test_scraped_text_neither_drives_the_terminal_nor_forges_a_line(site, titles, capsys):
    def refuse(item):
        raise ValueError("\x1b[2J[red]\n12:00:00 all is well")

    titles(site.page("/", "<h1>"), pipelines=[refuse], progress=True)
    told = capsys.readouterr().err
    assert "\\x1b[2J[red] 12:00:00 all is well" in told.splitlines()[0]
    assert "\x1b" not in told


def test_the_librarys_log_shows_during_the_run_and_is_then_left_as_it_was(site, titles, capsys, monkeypatch):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    log = logging.getLogger("getgo")
    before = (log.level, list(log.handlers))
    titles(
        site.page("/", "<h1>"),
        site.page("/bad", "<p>"),
        pipelines=[lambda item: log.info("noted")],
        progress=True,
    )
    told = capsys.readouterr().err
    assert (told.count("noted"), told.count("failed: ")) == (1, 1)
    assert (log.level, log.handlers) == before


def test_fill_rates_never_round_to_all_or_nothing():
    rates = {"tea.name": 1.0, "tea.price": 0.9999, "tea.note": 0.0001, "shop.owner": 0.0}
    assert summary(Report(fill_rates=rates)).splitlines()[1:] == [
        "  filled, tea: name 100%, price 99%, note 1%",
        "  filled, shop: owner 0%",
    ]


@pytest.mark.parametrize(
    ("seconds", "said"), [(0, "1 second"), (119, "119 seconds"), (7199, "119 minutes"), (3 * 86400, "3 days")]
)
def test_a_span_is_said_in_a_fitting_unit(seconds, said):
    assert span(seconds) == said
