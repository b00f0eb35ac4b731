"""Doing a `Render`'s actions on a page."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from playwright.async_api import Page

from getgo.fetch.browser.scripts import HEIGHTS, SCROLL
from getgo.fetch.browser.window import Window
from getgo.messages.render import Action


async def perform(action: Action, window: Window, settle: Callable[[], Awaitable[None]]) -> None:
    """Do `action`, and wait with `settle` for the requests that it sets off."""
    page = window.page
    if callable(action):
        await action(page)
    elif "click" in action:
        await _click(page, action["click"], action.get("times", 1), settle)
    elif "scroll" in action:
        await _scroll(window, action["scroll"], settle)
    else:
        await _perform_once(action, page)
    await settle()


def describe_action(action: Action) -> str:
    """The action for an error message, without any text that it types."""
    if callable(action):
        return f"the action {getattr(action, '__name__', 'function')}"
    return next(f"{verb} {value!r}" for verb, value in action.items() if verb not in ("value", "times"))


async def _perform_once(action: Mapping[str, Any], page: Page) -> None:
    if "fill" in action:
        await page.locator(action["fill"]).first.fill(action["value"])
    elif "press" in action:
        await page.keyboard.press(action["press"])
    elif "wait_for" in action:
        await page.locator(action["wait_for"]).first.wait_for(state="attached")
    else:
        await asyncio.sleep(action["wait"])


async def _click(page: Page, selector: str, times: int, settle: Callable[[], Awaitable[None]]) -> None:
    target = page.locator(selector).filter(visible=True).first
    for done in range(times):
        if done and not (await target.count() and await target.is_enabled()):
            return
        await target.click()
        await settle()


async def _scroll(window: Window, times: int, settle: Callable[[], Awaitable[None]]) -> None:
    for _ in range(times):
        before = await window.evaluate(SCROLL)
        await settle()
        if await window.evaluate(HEIGHTS) == before:
            return
