"""Streaming a file to disk."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

from getgo.errors import StatusError, StorageError
from getgo.fetch.filenames import file_name, safe_name
from getgo.fetch.staging import Incoming
from getgo.messages.request import Request
from getgo.protocols import Client, Staged
from getgo.settings import Settings


async def download(client: Client, request: Request, folder: str | Path, settings: Settings) -> Staged:
    """Fetch `request` into `folder`, where it stays out of sight until it is published.

    Raises `StatusError` for an answer outside 2xx, `StorageError` if the folder cannot be written,
    and whatever `client` raises.
    """
    limit = request.max_body or settings.max_download

    async def fill(sink: BinaryIO) -> str:
        response = await client.fetch(request.derive(sink=sink, max_body=limit, markup=False, render=False))
        if not 200 <= response.status < 300:
            raise StatusError(response)
        if response.body:  # A user's client or plug-in may know nothing of sinks.
            sink.seek(0)
            sink.truncate()
            sink.write(response.body)
        return file_name(response)

    return await _stage(fill, Path(folder), request.url)


async def keep_picture(url: str, wanted: Path, png: bytes) -> Staged:
    """Stage a screenshot. Unless `wanted` is a .png file, it is a folder, and `url` gives the name."""
    if wanted.suffix.lower() != ".png":
        wanted /= safe_name("-".join(re.findall(r"[\w.]+", unquote(url.partition("://")[2]))) + ".png")

    async def fill(sink: BinaryIO) -> str:
        sink.write(png)
        return wanted.name

    return await _stage(fill, wanted.parent, f"the screenshot of {url}")


async def _stage(fill: Callable[[BinaryIO], Awaitable[str]], folder: Path, what: str) -> Staged:
    """`fill` writes the file, and returns its name."""
    try:
        with Incoming(folder) as incoming:
            name = await fill(incoming.file)
            incoming.file.flush()
            await asyncio.to_thread(os.fsync, incoming.file.fileno())
            return incoming.stage(name)
    except OSError as error:
        raise StorageError(f"cannot save {what} in {folder}: {error.strerror or error}") from error
