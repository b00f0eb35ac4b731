"""The errors that getgo raises. Each message gives the place, the value and the remedy."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from getgo.counts import SkipKind

if TYPE_CHECKING:
    from getgo.messages.response import Response
    from getgo.report import Report


class GetgoError(Exception):
    """The base of every error below. `cause` is the short label that a report groups it under."""

    cause = "error"

    def __reduce__(self) -> tuple[Any, ...]:
        # Errors cross from worker processes, and the default would call __init__ with the message alone.
        return type(self).__new__, (type(self), *self.args), self.__dict__


class UsageError(GetgoError, ValueError):
    """A wrong call, setting or file. The command line exits 2."""

    cause = "wrong call"


class BadURL(UsageError):
    """A URL that cannot be fetched."""

    cause = "bad URL"

    def __init__(self, url: str) -> None:
        super().__init__(f"{url[:200]!r} is not an absolute http or https URL")
        self.url = url


class SelectorError(UsageError):
    """A CSS selector, XPath or JSONPath that cannot be compiled."""

    cause = "bad selector"


class SettingError(UsageError):
    """A wrong value for the setting `name`."""

    def __init__(self, name: str, fault: str) -> None:
        super().__init__(f"setting {name}: {fault}")
        self.name, self.fault = name, fault


class ParseError(GetgoError, ValueError):
    """A body that cannot be read whole as HTML, XML or JSON."""

    cause = "unreadable body"


class ExtractError(GetgoError, ValueError):
    """A value on the page that is not what the scraper asked for."""

    cause = "bad value"


class NoMatch(ExtractError, LookupError):
    """A selector, attribute or script variable that the page does not have."""

    cause = "no match"


class UnexpectedPage(GetgoError):
    """An answer that is not the kind of page that it was taken for, such as a block page."""

    cause = "unexpected page"
    may_ask_again = True

    def __init__(self, kind: str, url: str, evidence: str, example: str | None) -> None:
        like = f", such as {example}" if example and example != url else ""
        super().__init__(
            f"{url} is unlike the other {kind} pages{like}: {evidence}. "
            "It may be a block page, an error or a login wall; or the selectors may need mending. "
            "If the page is right, accept it once with check_pages=False (--no-check-pages)."
        )


class PageRefused(UnexpectedPage):
    """An answer that shows by itself that it is not the page that was asked for."""

    def __init__(self, why: str) -> None:
        GetgoError.__init__(
            self, f"{why}. If that is right, accept it with check_pages=False (--no-check-pages)."
        )


class Skip(GetgoError):
    """Ends a task as skipped, from a policy or a handler. Tasks with one `reason` are counted together."""

    def __init__(self, reason: str | SkipKind, detail: str = "") -> None:
        super().__init__(f"{reason}: {detail}" if detail else str(reason))
        self.kind = reason if isinstance(reason, SkipKind) else SkipKind.OWN
        self.cause = self.reason = str(reason)


class NotAPage(Skip):
    """A task that reads markup was answered with a PDF, an image or the like."""

    def __init__(self, media_type: str) -> None:
        super().__init__(SkipKind.NOT_A_PAGE, media_type)
        self.media_type = media_type


class FetchError(GetgoError):
    """A request that got no usable answer.

    `transient` says that another try may succeed; `sent` that the request may have reached the server.
    """

    def __init__(self, cause: str, url: str, detail: str = "", *, transient: bool = False, sent: bool = True):
        super().__init__(f"{cause} for {url}" + (f": {detail}" if detail else ""))
        self.cause = cause
        self.url = url
        self.transient = transient
        self.sent = sent


class StatusError(FetchError):
    """An answer whose status is outside 2xx and the request's `accept`."""

    def __init__(self, response: Response, detail: str = "") -> None:
        super().__init__(f"HTTP {response.status}", response.url, detail)
        self.response = response
        self.status = response.status


class ItemError(GetgoError, ValueError):
    """An item that cannot be stored as it is. It fails its own task and no other."""

    cause = "bad item"


class Halt(GetgoError):
    """A fault that no later task could escape, such as wrong credentials. The run stops."""

    cause = "run stopped"


class StorageError(Halt):
    """A backend or the crawl's state cannot be reached or written. Uncommitted tasks stay pending."""

    cause = "storage"


class OutputClosed(Halt):
    """Whoever read the output has gone, as `head` does. The run stops, and has not failed."""


class LeaseLost(GetgoError):
    """A commit was refused whole, because the tasks with these keys now belong to another worker."""

    def __init__(self, keys: Collection[bytes]) -> None:
        super().__init__(f"the lease on {len(keys)} tasks ran out")
        self.keys = keys


class ReceiptsExist(GetgoError):
    """A commit was refused whole, because the tasks with these receipts have been stored before."""

    def __init__(self, names: Collection[str]) -> None:
        super().__init__(f"{len(names)} tasks are stored already")
        self.names = names


class RunFailed(GetgoError):
    """A run in which something failed. `report` says what."""

    def __init__(self, report: Report) -> None:
        super().__init__(report.summary())
        self.report = report


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error about a misspelt `word`, or "" if nothing is close."""
    close = get_close_matches(word.lower().replace("-", "_"), list(choices), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""


def require(module: str, extra: str, feature: str) -> None:
    """Raise `UsageError`, with the install command, unless the optional `module` is installed."""
    if find_spec(module) is None:
        raise UsageError(f'{feature} needs {module}. In getgo\'s checkout, run: pip install ".[{extra}]"')
