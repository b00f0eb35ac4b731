"""`getgo status`: how far a crawl has come."""

from collections import Counter
from contextlib import suppress

import click

from getgo.cli.display import as_json, paragraph, say
from getgo.cli.run import state_for
from getgo.errors import GetgoError, UsageError
from getgo.report import Report, Standing
from getgo.watch.summary import age


@click.command()
@click.argument("where")
@click.option("--name", metavar="TEXT", help="Only the crawl of this name.")
@click.option("--json", "in_json", is_flag=True, help="Print each crawl as a line of JSON.")
def status(where: str, name: str | None, in_json: bool) -> None:
    """Show the counts and failures of the crawls in WHERE, while they run or after.

    WHERE is what was given to `getgo run` as -o or as --state.
    """
    import asyncio

    from getgo.backends import state

    location = where
    # What is no output may still be a state file or a Redis URL.
    with suppress(UsageError):
        location = state_for(where) or where
    standings = [each for each in asyncio.run(state.status(location)) if name in (None, each.name)]
    if not standings:
        raise GetgoError(f"there is no crawl{f' named {name!r}' if name else ''} in that state")
    for standing in standings:
        if in_json:
            plain = Report(crawl=standing).as_json()["crawl"]
            say(as_json({key: value for key, value in plain.items() if key != "tally"}))
        else:
            paragraph(_described(standing))


def _described(standing: Standing) -> str:
    state = "unfinished" if standing.pending else "nothing pending"
    lines = [
        f"{standing.name}: {state}, begun {age(standing.started)}",
        f"  {standing.done:,} done, {standing.failed:,} failed, {standing.skipped:,} skipped, "
        f"{standing.pending:,} pending; {standing.items:,} items",
    ]
    examples = {failure.cause: failure.message for failure in reversed(standing.failures)}
    for cause, count in Counter(failure.cause for failure in standing.failures).most_common():
        lines.append(f"  failed, {cause} ({count:,}): {' '.join(examples[cause].split())}")
    return "\n".join(lines)
