"""Where Windows differs: open files, long paths, pipes, sockets and quoting. Each works anywhere."""

import errno
import os
import re
import select
import shlex
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_IN_USE = 32
"""ERROR_SHARING_VIOLATION"""
_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0)
_BARE = re.compile(r"[\w./\\:=+-]+")


def is_open_elsewhere(path: str | os.PathLike[str]) -> bool:
    """A program has the file open in a way that lets nobody replace it, as Excel does."""
    try:
        # Giving a file its own name changes nothing, and is refused for just that reason.
        os.rename(path, path)
    except OSError as error:
        return getattr(error, "winerror", None) == _IN_USE
    return False


def stays_open_elsewhere(path: str | os.PathLike[str]) -> bool:
    """`is_open_elsewhere`, for longer than a virus scanner or an indexer looks at a new file."""
    for pause in _PAUSES:
        if not is_open_elsewhere(path):
            return False
        time.sleep(pause)
    return True


def close_it(path: str | os.PathLike[str]) -> str:
    """What to tell the user of a file that is open elsewhere."""
    return f"{os.fspath(path)} is open in another program, such as Excel. Close it, and run again"


def why_refused(error: OSError) -> str:
    """The reason for `error`. Windows gives a file that is open elsewhere as "Permission denied"."""
    for path in (error.filename2, error.filename) if isinstance(error, PermissionError) else ():
        if isinstance(path, str | os.PathLike) and is_open_elsewhere(path):
            return close_it(os.path.basename(path))
    return error.strerror or str(error)


def move(source: Path, target: Path) -> None:
    """`os.replace`, which outwaits a virus scanner or an indexer that has either open."""
    for pause in _PAUSES:
        try:
            return os.replace(source, target)
        except PermissionError as error:
            if not hasattr(error, "winerror"):
                raise
        time.sleep(pause)
    return os.replace(source, target)


def unbounded(path: Path) -> Path:
    """The absolute `path`, in the form under which names may pass Windows' 260 characters."""
    text = os.path.abspath(path)
    if os.name != "nt" or text.startswith(("\\\\?\\", "\\\\.\\")):
        return path
    return Path("\\\\?\\" + ("UNC" + text[1:] if text.startswith("\\\\") else text))


def reader_has_left(error: OSError) -> bool:
    """`error` comes from writing to a pipe that nobody reads."""
    is_windows_way = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or is_windows_way


def has_unread(transport: Any) -> bool:
    """Bytes have come on an asyncio transport, and its loop has yet to hand them over."""
    # The proactor keeps a read under way, which takes them off the socket. Only its own parts tell of that.
    plain = getattr(getattr(transport, "_ssl_protocol", None), "_transport", transport)
    if read := getattr(plain, "_read_fut", None):
        return read.done() or not getattr(getattr(read, "_ov", None), "pending", True)
    return bool(select.select([transport.get_extra_info("socket")], [], [], 0)[0])


def command_line(words: Iterable[str]) -> str:
    """`words` as they are typed in this system's shell. Double quotes suit both cmd and PowerShell."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(word if _BARE.fullmatch(word) else _quoted(word) for word in words)


def _quoted(word: str) -> str:
    # A backslash before a quote would escape it, and a folder's name may as well end in a slash.
    return '"' + re.sub(r"\\\Z", "/", word).replace('"', '""') + '"'
