"""How a page is to be loaded in the browser. This is plain data: importing it loads no browser."""

from __future__ import annotations

import os
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import msgspec

from getgo.errors import UsageError, nearest

Action = Mapping[str, Any] | Callable[[Any], Awaitable[object]]

# Each verb, with the types of its value and of the other keys that it takes.
_VERBS: dict[str, dict[str, Any]] = {
    "click": {"click": str, "times": int},
    "fill": {"fill": str, "value": str},
    "press": {"press": str},
    "scroll": {"scroll": int},
    "wait": {"wait": float},
    "wait_for": {"wait_for": str},
}


@dataclass(frozen=True)
class Render:
    """Load the page in headless Chromium, run `actions`, wait for the selector `wait_for`, and read it.

    An action is an async function of Playwright's page, or plain data such as `{"click": "#more"}`.
    `capture` keeps the page's JSON answers in `Response.captured`: all, or those whose URL matches a regex.
    Images, media and fonts are fetched only with `images=True`, or for a `screenshot`: a folder or a .png
    file for a picture of the whole page. With `auto`, only a page that scripts build is loaded so.

    Raises `UsageError` for an action or a value that is not understood.
    """

    wait_for: str | None = None
    actions: Action | Sequence[Action] = ()
    capture: bool | str = False
    images: bool = False
    screenshot: str | os.PathLike[str] | None = None
    auto: bool = False

    def __post_init__(self) -> None:
        _check("wait_for", self.wait_for, str | None)
        _check("capture", self.capture, bool | str)
        _check("images", self.images, bool)
        _check("auto", self.auto, bool)
        if not isinstance(self.screenshot, str | os.PathLike | None):
            raise UsageError(f'render: screenshot takes a folder, such as "shots", not {self.screenshot!r}')
        if self.auto and self.screenshot:
            raise UsageError("render: a screenshot needs the browser for every page. Leave out auto")
        try:
            self.captures("")
        except re.error as error:
            raise UsageError(f"render: capture {self.capture!r} is not a regex: {error}") from None
        for action in self.steps:
            if not callable(action):
                _check_action(action)

    @classmethod
    def of(cls, value: object) -> Render | None:
        """What a `render` setting means: a `Render`, a table of its fields, true or "auto". False is None."""
        if value is None or isinstance(value, Render):
            return value
        if isinstance(value, bool):
            return cls() if value else None
        if value == "auto":
            return _AUTO
        if not isinstance(value, Mapping):
            raise UsageError(f'render takes true, false, "auto" or a Render, not {value!r}')
        known = [each.name for each in fields(cls)]
        for name in value.keys() - known:
            raise UsageError(f'render has no option "{name}".{nearest(name, known)}')
        return cls(**value)

    @property
    def steps(self) -> Sequence[Action]:
        """`actions`, always as a sequence."""
        return self.actions if isinstance(self.actions, list | tuple) else [self.actions]  # type: ignore[list-item]

    def captures(self, url: str) -> bool:
        """Whether a JSON answer from `url` is to be kept."""
        return self.capture if isinstance(self.capture, bool) else bool(re.search(self.capture, url))


def _check_action(action: object) -> None:
    keys = list(action) if isinstance(action, Mapping) else []
    verb = next((key for key in keys if key in _VERBS), None)
    if verb is None or not isinstance(action, Mapping):
        hint = nearest(keys[0], _VERBS) if keys else ""
        raise UsageError(
            f"render: an action is a function, or a table with one of {', '.join(_VERBS)}.{hint}"
        )
    for key, value in action.items():
        if key not in _VERBS[verb]:
            raise UsageError(f'render: a {verb} action has no "{key}".{nearest(key, _VERBS[verb])}')
        _check(key, value, _VERBS[verb][key])
    if verb == "fill" and "value" not in action:
        raise UsageError("render: a fill action needs a value")


def _check(name: str, value: object, kind: Any) -> None:
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise UsageError(f"render: {name}: {error}") from None


_AUTO = Render(auto=True)
