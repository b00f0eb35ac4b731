"""Streaming a file to disk."""

import asyncio
import os
from pathlib import Path

from getgo.errors import StatusError, StorageError
from getgo.fetch.filenames import file_name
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
