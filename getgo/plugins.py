"""The one way to extend a run."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Awaitable

    from getgo.engine.crawl import Crawl
    from getgo.ledger import Outcome
    from getgo.protocols import Client
    from getgo.report import Failure, Report, Skipped


class Plugin:
    """Wraps the client and listens to events. Any object with some of these methods will do.

    A listener may be async. One that raises fails the run, which still goes on to its end.
    """

    def wrap(self, client: Client, /) -> Client:
        """A client to use in place of `client`, to act before and after each download."""
        return client

    def on_start(self, crawl: Crawl, /) -> Awaitable[None] | None:
        """The run is about to fetch its first page."""

    def on_done(self, outcome: Outcome, /) -> Awaitable[None] | None:
        """A task has committed."""

    def on_failure(self, failure: Failure, /) -> Awaitable[None] | None:
        """A task has failed for good."""

    def on_skip(self, skipped: Skipped, /) -> Awaitable[None] | None:
        """A task was skipped."""

    def on_pause(self) -> Awaitable[None] | None:
        """No new task will start until `on_resume`."""

    def on_resume(self) -> Awaitable[None] | None:
        """Tasks start again."""

    def review(self, report: Report, /) -> Awaitable[None] | None:
        """The last task has ended. Adding to `report.problems` fails the run before its output is final."""

    def on_stop(self, report: Report, /) -> Awaitable[None] | None:
        """The run has ended, however it did."""
