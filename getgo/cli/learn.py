"""`getgo learn`: a rules file on standard output, and how it did on standard error."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from getgo.cli.display import brief, say
from getgo.cli.flags import Sectioned, settings_from
from getgo.cli.page import get_page, page_flags
from getgo.errors import UsageError

if TYPE_CHECKING:
    from getgo.learn import Learned


@click.command("learn", cls=Sectioned)
@click.argument("source", metavar="URL|FILE")
@click.argument("pairs", metavar="NAME=VALUE...", nargs=-1, required=True)
@page_flags
def learn_command(source: str, pairs: tuple[str, ...], url: str | None, **flags: Any) -> None:
    """Print a rules file that reads these values, and the same values of every record like theirs.

    Take all the values from one record. The start of a long text is enough. For a list, give the name
    twice, or the values with commas between them.

    \b
      getgo learn https://quotes.toscrape.com/ text="The world as we" \\
          author="Albert Einstein" tags=change,world > quotes.toml
    """
    from getgo.learn import learn

    values: dict[str, list[str]] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(
                f'{pair!r} is not NAME=VALUE. Put a value with spaces in quotes: title="Two words"'
            )
        values.setdefault(name.strip(), []).append(value)
    settings = settings_from(flags)
    response = get_page(source, url, settings)
    render, parser = settings.get("render") is True or response.rendered, settings.get("parser", "html5")
    learned = learn(response, values, render=render, parser=parser)
    # A rules file is UTF-8, whatever the terminal's encoding.
    click.echo(learned.rules.encode(), nl=False)
    _tell(learned)


def _tell(learned: Learned) -> None:
    count, fill = len(learned.items), learned.fill
    say(f"These rules give {count:,} record{'s' * (count != 1)} on this page.", err=True, bold=True)
    width = max(map(len, fill))
    for name, filled in fill.items():
        first = next((item[name] for item in learned.items if item[name] not in (None, "", [])), "")
        text = ", ".join(map(str, first)) if isinstance(first, list) else str(first)
        share = f"{filled:,}/{count:,}".rjust(2 * len(f"{count:,}") + 1)
        line = f"  {name:{width}}  {share}  {' '.join(text.split())}"
        say(brief(line, 79), err=True, fg=None if filled == count else "yellow")
    for link in learned.links[:2]:
        say(f"They follow {link}", err=True)
    if len(learned.links) > 2:
        say(f"They follow {len(learned.links) - 2:,} more links.", err=True)
    if count == 1:
        say("If you meant a list, take every value from one of its records.", err=True)
    elif not learned.links:
        say("They follow no link from this page.", err=True)
