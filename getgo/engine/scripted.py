"""Keeps a page that scripts build from passing for an empty one.

Markup alone shows only the plainest shells, as nearly every page has scripts and empty elements. The other
evidence is what the handler looked for and did not find.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from getgo.counts import Measure, SkipKind
from getgo.engine.subrequests import LocalSubrequests, only_reads
from getgo.errors import FetchError, Halt, ItemError, Skip
from getgo.items.shape import fields_of
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Outcome, Ticket

if TYPE_CHECKING:
    from getgo.fetch.browser.templates import PageTemplate


class _Reading(NamedTuple):
    """What a handler made of a page."""

    outcome: Outcome
    error: Exception | None

    @property
    def is_empty(self) -> bool:
        failed = self.error is not None and not isinstance(self.error, Skip)
        return failed or bool(self.outcome.misses and not (self.outcome.items or self.outcome.links))


async def read_with_browser(
    handle: Callable[[list[Response]], Awaitable[Outcome]],
    ticket: Ticket,
    kind: str,
    requests: Sequence[Request],
    responses: list[Response],
    subrequests: LocalSubrequests,
) -> Outcome:
    """Handle answers that have a screenshot, or a template that `render="auto"` has yet to judge.

    One that leaves the handler short is read again in the browser. `responses` then has what was used.
    """

    async def read(responses: list[Response]) -> _Reading:
        try:
            return _Reading(await handle(responses), None)
        except (Halt, FetchError):
            raise
        except Exception as error:
            return _Reading(Outcome(ticket), error)

    for response in responses:
        await subrequests.keep_picture(response)
    pictures = len(subrequests.files)
    reading = await read(responses)
    doubted = {
        place: template
        for place, response in enumerate(responses)
        if (template := response.template)
        and only_reads(requests[place])
        and (reading.is_empty or template.is_in_doubt(kind, _lacking(reading, template)))
    }
    if doubted:
        built, downloads = list(responses), len(subrequests.files)
        for place in doubted:
            built[place] = await subrequests.fetch(requests[place].derive(render=True))
        second = await read(built)
        gained = _has_gained(reading, second)
        for place, template in doubted.items():
            template.needs_browser |= gained
            # A list that a script fills may be empty today, but the page has then asked for it.
            template.vain_tries[kind] += not (reading.is_empty or built[place].asked_for_data)
        unused = slice(downloads, None)
        if gained or reading.is_empty:
            reading, responses[:], unused = second, built, slice(pictures, downloads)
        for file in subrequests.files[unused]:
            file.discard()
        del subrequests.files[unused]
    if reading.error:
        raise reading.error
    return reading.outcome


def _lacking(reading: _Reading, template: PageTemplate) -> frozenset[str]:
    """What the browser might supply."""
    signs = template.signs
    if isinstance(reading.error, Skip) and reading.error.kind is SkipKind.OWN:
        return signs.waiting | {reading.error.reason}
    if signs.gaps or not reading.outcome.items:
        return signs.waiting.union(reading.outcome.misses, _empty_fields(reading.outcome))
    return signs.waiting


def _empty_fields(outcome: Outcome) -> Iterator[str]:
    yield from (each.subject for each in outcome.counts if each.measure is Measure.MISSED)
    for item in outcome.items[:1]:
        with suppress(ItemError):
            yield from (name for name, value in fields_of(item).items() if value in ("", []))


def _has_gained(plain: _Reading, built: _Reading) -> bool:
    """Scripts may also take away what a handler reads, such as the content of `<noscript>`."""
    before, after = plain.outcome, built.outcome
    if built.error or built.is_empty or len(after.items) < len(before.items):
        return False
    new_links = {each.key for each in after.follows} - {each.key for each in before.follows}
    return plain.is_empty or after.items != before.items or bool(new_links)
