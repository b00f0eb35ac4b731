"""A response on disk: its body as an ordinary file, and beside it a note of where it came from."""

import mimetypes
import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from getgo.errors import UsageError
from getgo.messages.response import Response

NOTE = ".getgo.json"
"""What is added to a body's file name to name its note."""

_FORMAT = 1


class _Version(msgspec.Struct):
    format: int


class _Note(_Version):
    url: str
    status: int
    content_type: str
    task: str | None = None


@dataclass
class Saved:
    """A response, and the packed task that it was for, if that is known."""

    response: Response
    task: str | None = None


def write_saved(path: Path, saved: Saved) -> None:
    """Write the body and its note, for their owner alone to read. Of the headers, only the type is kept."""
    response = saved.response
    note = _Note(_FORMAT, response.url, response.status, response.content_type, saved.task)
    for name, content in ((f"{path}{NOTE}", msgspec.json.encode(note)), (path, response.body)):
        with open(name, "wb", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
            file.write(content)


def read_saved(path: str | os.PathLike[str]) -> Saved:
    """Any saved page. With no note its URL is "", and its type goes by its extension. Raises `UsageError`."""
    beside = Path(f"{os.fspath(path)}{NOTE}")
    try:
        body = Path(path).read_bytes()
        if not beside.exists():
            kind = mimetypes.guess_type(path)[0] or "text/html"
            return Saved(Response("", 200, {"Content-Type": kind}, body))
        written = beside.read_bytes()
        if msgspec.json.decode(written, type=_Version).format > _FORMAT:
            raise UsageError(f"{beside} was written by a newer getgo. Upgrade, or delete it and pass the URL")
        note = msgspec.json.decode(written, type=_Note)
    except OSError as error:
        raise UsageError(f"{error.filename} cannot be read: {error.strerror}") from None
    except msgspec.MsgspecError as error:
        raise UsageError(f"{beside} is damaged: {error}. Delete it, and pass the page's URL") from None
    return Saved(Response(note.url, note.status, {"Content-Type": note.content_type}, body), note.task)
