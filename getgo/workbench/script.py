"""Loads a scraper's Python file, and reads what it offers: classes, `start`, `pages` and `settings`."""

import inspect
import sys
import traceback
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from getgo.engine import api
from getgo.errors import UsageError, nearest
from getgo.failures import describe, place_of
from getgo.pages.spec.types import is_page_class
from getgo.settings import check_setting
from getgo.tasks import Kind

MODULE = "__scraper__"
"""State names a task by module and class, so this does not depend on the file's name or place."""


class _Crawls(BaseException):
    """The file starts a crawl of its own."""


class Script:
    """A Python file, run as a module. Raises `UsageError` for whatever goes wrong in it.

    A file that starts a crawl as it loads is refused; with `partly`, it is read up to that line.
    """

    def __init__(self, path: Path, *, partly: bool = False) -> None:
        self.path = path
        self._names = vars(_execute(path, partly))
        classes = [each for each in self._names.values() if isinstance(each, type)]
        self.tasks = _task_classes(classes)
        listed = self._names.get("pages")
        is_list = isinstance(listed, list | tuple) and all(map(is_page_class, listed))
        self.pages: Any = listed if is_list else _pages(classes)

    @property
    def settings(self) -> dict[str, Any]:
        given = self._offered("settings") or {}
        if not isinstance(given, Mapping):
            raise UsageError(f"{self.path}: settings must be a dict, not a {type(given).__name__}")
        try:
            return {name: check_setting(name, value) for name, value in given.items()}
        except UsageError as error:
            raise UsageError(f"{self.path}: {error}") from None

    def start(self) -> Any:
        """The file's `start`, or what that function returns; None if it has none."""
        start = self._offered("start")
        if not inspect.isfunction(start):
            return start
        if inspect.iscoroutinefunction(start):
            raise UsageError(f"{self.path}: an async start must yield its URLs or tasks")
        try:
            return start()
        except Exception as error:
            raise UsageError(f"{self.path}: start failed: {describe(error)}") from None

    def task_class(self, name: str | None, start: Any, *, with_url: bool) -> type:
        """The class called `name`; else that of the tasks in `start`; else the only one that can be made."""
        named = {each.__name__: each for each in self.tasks}
        if name in named:
            return named[name]
        if name or not named:
            what = f'no task class "{name}".{nearest(name, named)}' if name else "no Page or task class"
            raise UsageError(f"{self.path} has {what}")
        starting = {type(each) for each in (start if isinstance(start, Collection) else [start])}
        fitting = [each for each in self.tasks if fits(each, with_url=with_url)] or self.tasks
        choices = [each for each in fitting if each in starting] or fitting
        if len(choices) > 1:
            names = ", ".join(each.__name__ for each in choices)
            raise UsageError(f"{self.path} has several task classes: {names}. Choose one with --task CLASS")
        return choices[0]

    def _offered(self, name: str) -> Any:
        """The file's value for `name`, unless that is getgo's own `start` or a module that it imported."""
        value = self._names.get(name)
        return None if value is api.start or isinstance(value, ModuleType) else value


def parameters(cls: type) -> Mapping[str, inspect.Parameter]:
    """The named parameters of a task class."""
    try:
        signature = inspect.signature(cls, eval_str=True)
    except NameError:
        if sys.version_info >= (3, 14):
            from annotationlib import Format

            signature = inspect.signature(cls, annotation_format=Format.STRING)
        else:
            signature = inspect.signature(cls)
    spread = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return {name: each for name, each in signature.parameters.items() if each.kind not in spread}


def required(cls: type) -> list[str]:
    """The parameters that have no default."""
    return [name for name, each in parameters(cls).items() if each.default is each.empty]


def fits(cls: type, *, with_url: bool) -> bool:
    """`cls(url=url)` makes a task; or without `with_url`, `cls()`."""
    return ("url" in parameters(cls) and required(cls) in ([], ["url"])) if with_url else not required(cls)


def made(cls: type, /, **fields: Any) -> Any:
    """An instance of the user's class. Raises `UsageError` if its constructor raises."""
    try:
        return cls(**fields)
    except Exception as error:
        raise UsageError(f"{cls.__name__} could not be made: {describe(error)}") from None


def _task_classes(classes: list[type]) -> list[type]:
    return [
        each
        for each in dict.fromkeys(classes)
        if issubclass(each, Kind)
        and not inspect.isabstract(each)
        and not each.__module__.startswith("getgo.")
    ]


def _pages(classes: list[type]) -> list[type]:
    """The Page classes, without a base that would take the URLs of a class that extends it."""
    pages: list[Any] = [each for each in dict.fromkeys(classes) if is_page_class(each)]
    hidden = {
        base
        for each in pages
        for base in each.__mro__[1:]
        if base in pages and base.__options__.get("url") in (None, each.__options__.get("url"))
    }
    return [each for each in pages if each not in hidden]


def _execute(path: Path, partly: bool) -> ModuleType:
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = str(path.absolute())
    # Last, so that a scraper called html.py or csv.py does not hide the library of that name.
    sys.path.append(str(path.resolve().parent))
    sys.argv = [str(path)]
    try:
        with _no_crawling():
            exec(compile(path.read_bytes(), module.__file__, "exec", dont_inherit=True), vars(module))
    except _Crawls as call:
        if not partly:
            raise UsageError(
                f"{path} starts a crawl of its own as it loads{place_of(call)}. Run it with python; or put "
                'that call under `if __name__ == "__main__":`, and give its URLs or tasks as `start = [...]`'
            ) from None
    except SyntaxError as error:
        raise UsageError(
            f"{path} is not Python:\n{''.join(traceback.format_exception_only(error))}".rstrip()
        ) from None
    except (Exception, SystemExit) as error:
        place = place_of(error) if isinstance(error, UsageError) else ""
        raise UsageError(f"{path} failed to load: {describe(error)}{place}") from None
    return module


@contextmanager
def _no_crawling() -> Iterator[None]:
    def refuse() -> NoReturn:
        raise _Crawls

    token = api.before_crawl.set(refuse)
    try:
        yield
    finally:
        api.before_crawl.reset(token)
