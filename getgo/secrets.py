"""Values that must be in nothing that a run stores or shows, such as those that `${NAME}` gave."""

import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import quote, quote_plus

from getgo.urls import join

_WHOLE_WORD_BELOW = 8
_TOKEN = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{12}")
_ORIGIN = re.compile(r"https?://[^/?]*|(?=[/?])")
_SEALED = re.compile("\0([^\0]+):(\\d+)\0")


class Secrets:
    """Named values, each as it is and as a URL may spell it. With none, it is false and changes nothing."""

    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        self._spellings = {name: list(_spell(value)) for name, value in (values or {}).items() if value}
        self._found = {
            spelling: (name, number)
            for name, spellings in self._spellings.items()
            for number, spelling in reversed(list(enumerate(spellings)))
        }

    def __bool__(self) -> bool:
        return bool(self._found)

    def conceal(self, text: str) -> str:
        """`text` with `${NAME}` in place of each value."""
        return self._anywhere.sub(self._named, text) if self._found else text

    def conceal_in_urls(self, value: Any) -> Any:
        """A field's value, with secrets concealed where it is a URL that passes one on. All else is data."""
        if type(value) is list:
            return list(map(self.conceal_in_urls, value))
        if type(value) is dict:
            return {name: self.conceal_in_urls(each) for name, each in value.items()}
        if type(value) is str and (origin := _ORIGIN.match(value)):
            return origin[0] + self._passed_on.sub(self._named, value[origin.end() :])
        return value

    def seal(self, text: str) -> str:
        """As `conceal`, but for `unseal` to undo. No URL or JSON has a NUL, so no page can forge a seal."""
        if not self._found:
            return text
        return self._anywhere.sub(lambda found: "\0{}:{}\0".format(*self._found[found[0]]), text)

    def unseal(self, text: str) -> str:
        """Raises `KeyError` with the name of a secret that is not set."""
        return (
            _SEALED.sub(lambda seal: self._spellings[seal[1]][int(seal[2])], text) if "\0" in text else text
        )

    def _named(self, found: re.Match[str]) -> str:
        return f"${{{self._found[found[0]][0]}}}"

    @cached_property
    def _anywhere(self) -> re.Pattern[str]:
        # A short value would otherwise be found inside every word and number.
        return self._pattern(
            r"(?:(?<![\w.:])|(?<=%3[Dd])){}(?!\w|\.\w)", lambda each: len(each) >= _WHOLE_WORD_BELOW
        )

    @cached_property
    def _passed_on(self) -> re.Pattern[str]:
        return self._pattern(r"(?<==){}(?![^&#])", _TOKEN.search)

    def _pattern(self, bounded: str, is_unmistakable: Callable[[str], object]) -> re.Pattern[str]:
        longest_first = sorted(self._found, key=len, reverse=True)
        forms = (
            (("{}" if is_unmistakable(each) else bounded).format(re.escape(each))) for each in longest_first
        )
        return re.compile("|".join(forms) or "(?!)")


@contextmanager
def concealing_log(secrets: Secrets) -> Iterator[None]:
    """Keep `secrets` out of getgo's log for as long as this lasts."""

    def conceal(record: logging.LogRecord) -> bool:
        record.msg, record.args, record.exc_info = secrets.conceal(record.getMessage()), (), None
        return True

    log = logging.getLogger("getgo")
    if secrets:
        log.addFilter(conceal)
    try:
        yield
    finally:
        log.removeFilter(conceal)


def _spell(value: str) -> Iterator[str]:
    """State stores the number of a spelling, so new ones go last."""
    yield value
    yield quote(value, safe="", errors="surrogateescape")
    yield quote_plus(value, errors="surrogateescape")
    yield repr(value)[1:-1]
    for before in ("http://h/?", "http://h/"):
        try:
            yield join("about:blank", before + value).removeprefix(before) or value
        except ValueError:
            yield value
    for _ in range(3):  # In a JSON body, in a task's field, in the packed task.
        yield (value := json.dumps(value, ensure_ascii=False)[1:-1])
