"""Tells a run's plug-ins what happens."""

from collections.abc import Sequence
from typing import Any

from getgo import installed
from getgo.awaiting import settled
from getgo.errors import UsageError
from getgo.failures import describe
from getgo.protocols import HOOKS, Plugin, hook_of
from getgo.report import Report
from getgo.settings import Settings


def load_plugins(settings: Settings) -> list[object]:
    """The `plugins` setting with its names looked up, and the shipped plug-ins that settings turn on."""
    plugins = [
        installed.load("plugin", each)() if isinstance(each, str) else each for each in settings.plugins
    ]
    for plugin in plugins:
        if isinstance(plugin, type) or not (
            isinstance(plugin, Plugin) or any(hook_of(plugin, name) for name in HOOKS)
        ):
            raise UsageError(f"{plugin!r} is not a plug-in: an object with one of {', '.join(HOOKS)}")
    if settings.snapshots:
        from getgo.watch.snapshots import Snapshots

        plugins.append(Snapshots(settings.snapshots))
    if settings.metrics:
        from getgo.watch.metrics import metrics_at

        plugins.append(metrics_at(settings.metrics))
    if settings.progress:
        from getgo.watch.progress import Progress

        plugins.append(Progress())
    return plugins


class Events:
    """Calls the listeners of each event in order."""

    def __init__(self, plugins: Sequence[object], report: Report) -> None:
        self._report = report
        self.listeners: dict[str, list[Any]] = {
            event: [hook for each in plugins if (hook := hook_of(each, event))] for event in HOOKS
        }

    async def emit(self, event: str, *details: object) -> None:
        """A listener that raises becomes a problem of the run, and is not called again."""
        for listener in tuple(self.listeners[event]):
            try:
                await settled(listener(*details))
            except Exception as error:
                if event == "on_start" and isinstance(error, UsageError):
                    raise
                self.listeners[event].remove(listener)
                self._report.problems.append(f"a plug-in's {event} raised {describe(error)}")
