"""Finding Chromium, without loading Playwright."""

import os
import shutil
from importlib.util import find_spec

from getgo.errors import UsageError

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")


def find_chromium(setting: str | None) -> str:
    names = [os.path.expanduser(setting)] if setting else _PROGRAMS
    if program := next(filter(None, map(shutil.which, names)), None):
        return program
    if setting:
        raise UsageError(f"setting chromium: {setting} is not a program")
    raise UsageError(
        "render needs Chromium, which is not on PATH. Install it (on Debian: sudo apt-get install chromium), "
        "or give its path as the setting chromium."
    )


def has_browser() -> bool:
    """Playwright is installed, and Chromium is on PATH."""
    return find_spec("playwright") is not None and any(map(shutil.which, _PROGRAMS))
