"""Streaming a file to disk, under a name that is safe whatever the server suggests."""

import asyncio
import mimetypes
import os
import re
import unicodedata
from email.message import Message
from email.utils import collapse_rfc2231_value
from pathlib import Path
from urllib.parse import unquote, urlsplit

from getgo.errors import StatusError, StorageError
from getgo.fetch.staging import Incoming
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client, Staged
from getgo.settings import Settings

# File systems take 255 bytes, and a name that is taken gets a digest added.
_STEM_BYTES, _SUFFIX_BYTES = 160, 16
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)


async def download(client: Client, request: Request, folder: str | Path, settings: Settings) -> Staged:
    """Fetch `request` into `folder`, where it stays out of sight until it is published.

    Raises `StatusError` for an answer outside 2xx, `StorageError` if the folder cannot be written,
    and whatever `client` raises.
    """
    limit = request.max_body or settings.max_download
    try:
        with Incoming(Path(folder)) as incoming:
            sink = incoming.file
            response = await client.fetch(
                request.derive(sink=sink, max_body=limit, markup=False, render=False)
            )
            if not 200 <= response.status < 300:
                raise StatusError(response)
            if response.body:  # A user's client or plug-in may know nothing of sinks.
                sink.seek(0)
                sink.truncate()
                sink.write(response.body)
            sink.flush()
            await asyncio.to_thread(os.fsync, sink.fileno())
            return incoming.stage(file_name(response))
    except OSError as error:
        raise StorageError(f"cannot save {request.url} in {folder}: {error.strerror or error}") from error


def file_name(response: Response) -> str:
    """A plain file name, from Content-Disposition or else the URL, with a suffix if one can be told."""
    name = safe_name(_suggested(response)) or safe_name(unquote(urlsplit(response.url).path)) or "download"
    media_type = response.content_type.partition(";")[0].strip().lower()
    if "." in name or media_type == "application/octet-stream":
        return name
    return name + (mimetypes.guess_extension(media_type) or "")


def safe_name(text: str) -> str:
    """The last part of the path `text`, fit for any file system and shell; "" if nothing is left."""
    last = unicodedata.normalize("NFC", text).replace("\\", "/").rpartition("/")[2]
    name = "".join(each if each.isprintable() and each not in '<>:"|?*' else "_" for each in last)
    stem, suffix = os.path.splitext(name.lstrip(".-~ ").rstrip(". "))
    if len(suffix.encode()) > _SUFFIX_BYTES:
        stem, suffix = stem + suffix, ""
    name = (stem.encode()[:_STEM_BYTES].decode(errors="ignore") + suffix).rstrip(". ")
    return "_" + name if _RESERVED.match(name) else name


def _suggested(response: Response) -> str:
    message = Message()
    header = response.headers.get("Content-Disposition", "")[:4096]  # Parsing it is quadratic.
    message["Content-Disposition"] = header.encode(errors="replace").decode()
    names = [v for key, v in message.get_params([], header="Content-Disposition") if key == "filename"]
    for name in names:
        if isinstance(name, tuple):  # The filename* form, which wins.
            return collapse_rfc2231_value(name)
    return unquote(names[0]) if names else ""
