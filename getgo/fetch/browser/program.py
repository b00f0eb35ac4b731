"""Finding Chromium, Chrome or Edge, without loading Playwright."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from getgo.errors import UsageError

_ON_PATH = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_ON_WINDOWS = (
    "Google/Chrome/Application/chrome.exe",
    "Chromium/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)
_ON_MACOS = ("Google Chrome", "Chromium", "Microsoft Edge")
_OF_PLAYWRIGHT = re.compile(
    r"(chrome|chrome-headless-shell|headless_shell)(\.exe)?|Chromium|Google Chrome for Testing"
)


def find_chromium(setting: str | None) -> str:
    """The program that `setting` names, or else the first that is installed. Raises `UsageError`."""
    if program := shutil.which(os.path.expanduser(setting)) if setting else _first_installed():
        return program
    if setting:
        raise UsageError(f"setting chromium: {setting} is not a program")
    raise UsageError(
        "render needs Chromium, Chrome or Edge, and none was found. Install one (playwright install "
        "chromium; on Debian: sudo apt-get install chromium), or give its path as the setting chromium."
    )


def has_browser() -> bool:
    """Playwright is installed, and so is a browser."""
    return find_spec("playwright") is not None and _first_installed() is not None


def _first_installed() -> str | None:
    # Windows also looks in the working folder, where a download may have any name.
    return next((found for found in map(shutil.which, _places()) if found and os.path.isabs(found)), None)


def _places() -> Iterator[str]:
    yield from _ON_PATH
    system: str = sys.platform
    if system == "win32":
        roots = [os.environ.get(each) for each in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")]
        yield from (str(Path(root, each)) for each in _ON_WINDOWS for root in roots if root)
        caches = roots[-1] or "~/AppData/Local"
    elif system == "darwin":
        for name in _ON_MACOS:
            for root in ("/Applications", os.path.expanduser("~/Applications")):
                yield f"{root}/{name}.app/Contents/MacOS/{name}"
        caches = "~/Library/Caches"
    else:
        yield from ("microsoft-edge", "microsoft-edge-stable")
        caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    yield from _of_playwright(caches)


def _of_playwright(caches: str) -> list[str]:
    """What `playwright install` has downloaded, the newest first."""
    home = os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or os.path.expanduser(f"{caches}/ms-playwright")
    if home == "0" and (package := find_spec("playwright")) and package.origin:
        home = f"{os.path.dirname(package.origin)}/driver/package/.local-browsers"
    found = [
        (int(revision), build.name.startswith("chromium-"), str(program))
        for build in Path(home).absolute().glob("chromium*-*")
        if (revision := build.name.rpartition("-")[2]).isdecimal()
        for program in (*build.glob("chrome-*/*"), *build.glob("chrome-*/*.app/Contents/MacOS/*"))
        if _OF_PLAYWRIGHT.fullmatch(program.name)
    ]
    return [program for *_, program in sorted(found, reverse=True)]
