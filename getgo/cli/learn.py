"""`getgo learn`: a rules file on standard output, and how it did on standard error."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from getgo.cli.display import brief, say
from getgo.cli.flags import Sectioned, page_flags, settings_from
from getgo.errors import UsageError
from getgo.report import quantity
from getgo.workbench.page import is_web_address, saved_page

if TYPE_CHECKING:
    from getgo.learn import Learned
    from getgo.learn.trials import Row

_PAGE_ROLES = {"also": "a page like it", "next": "the next page", "detail": "a record's page"}


@click.command("learn", cls=Sectioned)
@click.argument("source", metavar="URL|FILE")
@click.argument("pairs", metavar="[NAME=VALUE]...", nargs=-1)
@click.option(
    "--also",
    metavar="URL|FILE",
    multiple=True,
    help="Check the rules on this page of the same kind. Repeatable.",
)
@page_flags
def learn_command(
    source: str, pairs: tuple[str, ...], also: tuple[str, ...], url: str | None, **flags: Any
) -> None:
    """Print a rules file that reads these values, and the same values of every record like theirs.

    Take all the values from one record. The start of a long text is enough. For a list, give the name
    twice, or the values with commas between them. A value may be on the page that the record links to.
    With no values, it proposes the page's main list.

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
    pages = [(source, url), *((each, None) for each in also)]
    first, *others = (each if is_web_address(each) else saved_page(each, at).response for each, at in pages)
    learned = learn(first, values, also=others, **settings_from(flags))
    # A rules file is UTF-8, whatever the terminal's encoding.
    click.echo(learned.rules.encode(), nl=False)
    _tell(learned, also)
    if not learned.ok:
        raise click.exceptions.Exit(1)


def _tell(learned: Learned, also: tuple[str, ...]) -> None:
    say(f"These rules give {quantity(len(learned.items), 'record')} on this page.", err=True, bold=True)
    _show(learned.items)
    for check in learned.checks:
        where = f"{_PAGE_ROLES[check.role]}, {check.url}" if check.url else "a saved page"
        if check.problem:
            say(f"On {where}: {check.problem}", err=True, fg="red" if check.role == "also" else "yellow")
        else:
            count = "" if check.role == "detail" else f", {quantity(len(check.items), 'record')}"
            say(f"On {where}{count}:", err=True)
            _show(check.items)
    for link in learned.links[:2]:
        say(f"They follow {link}", err=True)
    if len(learned.links) > 2:
        say(f"They follow {quantity(len(learned.links) - 2, 'more link')}.", err=True)
    if len(learned.items) == 1 and not also:
        say("If you meant a list, take every value from one of its records.", err=True)
    elif len(learned.items) > 1 and not learned.links:
        say("They follow no link from this page.", err=True)
    if learned.key:
        say(f"The key is {learned.key[0]}, so a second run updates the rows.", err=True)
    else:
        say("No key is evident, so a second run into a database adds the rows again.", err=True)
    for warning in learned.warnings:
        say(warning, err=True, fg="yellow")
    if all(each.problem or each.role == "detail" for each in learned.checks):
        say("They are proved on no other page like this one. Name two with --also.", err=True, fg="yellow")
    else:
        say("A count says only that a value was found. Compare the values with the pages.", err=True)


def _show(items: list[Row]) -> None:
    """For each field, how many items have it, and its first value."""
    from getgo.learn.trials import fill_of, has_value

    count, fill = len(items), fill_of(items)
    for name, filled in fill.items():
        first = next((item[name] for item in items if has_value(item[name])), "")
        text = ", ".join(map(str, first)) if isinstance(first, list) else str(first)
        share = f"{filled:,}/{count:,}".rjust(2 * len(f"{count:,}") + 1)
        line = f"  {name:{max(map(len, fill))}}  {share}  {' '.join(text.split())}"
        say(brief(line, 79), err=True, fg=None if filled == count else "yellow")
