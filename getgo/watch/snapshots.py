"""Saves the responses behind failures, so that `getgo try` can replay them."""

from __future__ import annotations

import os
from collections import Counter
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING

from getgo.errors import UsageError
from getgo.frontier.codec import Codec
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.report import Failure
from getgo.urls import origin_of

if TYPE_CHECKING:
    from getgo.engine.crawl import Crawl
    from getgo.watch.saved import Saved

MOST_PER_CAUSE = 3
MOST_PER_RUN = 20
MOST_KEPT = 50
"""In the folder, over all runs. The oldest go first."""
LARGEST = 4 * 2**20
"""A larger body is not saved, since a part of it would not fail in the same way."""

_OURS = "[0-9a-f]" * 8 + ".*"


class Snapshots:
    """Sets `failure.snapshot`. A folder that cannot be written is a warning, and fails nothing."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder).expanduser()
        self._taken: Counter[str] = Counter()

    def on_start(self, crawl: Crawl) -> None:
        self._crawl = crawl

    def on_failure(self, failure: Failure) -> None:
        response = failure.response
        if response is None or not 0 < len(response.body) <= LARGEST:
            return
        if self._taken[failure.cause] >= MOST_PER_CAUSE or self._taken.total() >= MOST_PER_RUN:
            return
        self._taken[failure.cause] += 1
        try:
            failure.snapshot = str(self._write(self._concealed(failure, response)))
        except (OSError, UsageError) as error:
            self._taken["given up"] = MOST_PER_RUN
            self._crawl.report.warnings.append(f"failed pages cannot be saved in {self._folder}: {error}")

    def _concealed(self, failure: Failure, response: Response) -> Saved:
        from getgo.watch.saved import Saved
        from getgo.watch.secrets import MASK, concealer, secrets_of, tokens_in

        tokens = tokens_in([*self._crawl._headers_sent(), self._crawl.headers_for(Request(response.url))])
        secret = concealer([*tokens, *secrets_of(self._crawl.settings, failure.task, response)])
        origin, body, kind = origin_of(response.url), response.body, response.content_type
        text, echoes = secret.subn(MASK, response.text)
        if echoes:
            body, kind = text.encode("utf-8-sig"), f"{kind.partition(';')[0] or 'text/html'}; charset=utf-8"
        url = origin + secret.sub(MASK, response.url.removeprefix(origin))
        saved = Saved(Response(url, response.status, {"Content-Type": kind}, body))
        # A task that cannot be packed is made anew by whoever replays the page.
        with suppress(UsageError):
            saved.task = secret.sub(MASK, Codec().pack(failure.task).decode())
        return saved

    def _write(self, saved: Saved) -> Path:
        from getgo.watch.saved import NOTE, write_saved

        if not self._folder.is_dir():
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / ".gitignore").write_text("*\n")
        response, kind = saved.response, saved.response.content_type.lower()
        name = blake2b(f"{response.url} {saved.task}".encode(), digest_size=4).hexdigest()
        extension = next(
            (each for each in ("html", "json", "xml") if each in kind), "txt" if kind else "html"
        )
        write_saved(path := self._folder / f"{name}.{extension}", saved)
        # Another run may be clearing the same folder.
        with suppress(FileNotFoundError):
            for note in sorted(self._folder.glob(_OURS + NOTE), key=os.path.getmtime)[:-MOST_KEPT]:
                Path(str(note).removesuffix(NOTE)).unlink(missing_ok=True)
                note.unlink()
        return path
