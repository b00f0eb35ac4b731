"""`getgo crawl`: a whole site's content, with no selectors."""

from pathlib import Path
from typing import Any

import click

from getgo.cli.flags import Sectioned
from getgo.cli.launch import Launch, run_settings
from getgo.cli.run import run_command

_OF_RUN = [each for each in run_command.params if each.name not in ("file", "task", "watch", "mend")]


@click.command("crawl", cls=Sectioned, params=_OF_RUN)
def crawl_command(
    arguments: tuple[str, ...],
    output: str | None,
    lists: tuple[str, ...],
    report: Path | None,
    quiet: bool,
    **flags: Any,
) -> None:
    """Store the main content of every page under the folder of each URL.

    With -o site/ each page is a Markdown file. Any other output has a row for each. With -o the crawl keeps
    its state, and the same command resumes it. It starts with --canonical, --ignore-params tracking and, if
    a browser is installed, --render auto.

    \b
      getgo crawl https://docs.python.org/3/ -o python/
    """
    from getgo.engine.api import run
    from getgo.watch.summary import scraper_file
    from getgo.website.api import Website
    from getgo.workbench.program import checked_urls, given_urls

    scraper_file.set("")
    urls = checked_urls([each for each in arguments if each != "-"])
    sheets = [*lists, "-"] if "-" in arguments else lists
    site = Website(given_urls(urls, sheets, repeated=True) or (), chromium=flags["chromium"])
    settings = run_settings(str(site.settings["name"]), {}, flags, output)
    launch = Launch(report, quiet, [output, settings["state"], *lists])
    launch.run(lambda: run(site, output, **launch.adjusted(settings)))
