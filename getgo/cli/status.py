"""`getgo status`: how far a crawl has come."""

from collections import Counter

import click

from getgo.cli.display import as_json, paragraph, say
from getgo.report import CrawlTotals, linked_from
from getgo.watch.summary import age
from getgo.workbench.runs import crawls_at


@click.command("status")
@click.argument("where")
@click.option("--name", metavar="TEXT", help="Only the crawl of this name.")
@click.option("--json", "in_json", is_flag=True, help="Print each crawl as a line of JSON.")
def status_command(where: str, name: str | None, in_json: bool) -> None:
    """Show the counts and failures of the crawls in WHERE, while they run or after.

    WHERE is what was given to `getgo run` as -o or as --state.
    """
    import asyncio

    for totals in asyncio.run(crawls_at(where, name)):
        if in_json:
            say(as_json({key: value for key, value in totals.as_json().items() if key != "tally"}))
        else:
            paragraph(_described(totals))


def _described(totals: CrawlTotals) -> str:
    state = "unfinished" if totals.pending else "nothing pending"
    lines = [
        f"{totals.name}: {state}, begun {age(totals.started)}",
        f"  {totals.done:,} done, {totals.failed:,} failed, {totals.skipped:,} skipped, "
        f"{totals.pending:,} pending; {totals.items:,} items",
    ]
    examples = {
        failure.cause: failure.message + linked_from(failure) for failure in reversed(totals.failures)
    }
    for cause, count in Counter(failure.cause for failure in totals.failures).most_common():
        lines.append(f"  failed, {cause} ({count:,}): {' '.join(examples[cause].split())}")
    return "\n".join(lines)
