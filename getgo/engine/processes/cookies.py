"""Keeps the cookie jars of a run's processes alike. Of two values for one cookie, all keep the later."""

from collections.abc import Callable, Mapping
from time import monotonic

from getgo.fetch.cookies import Cookie, CookieJar

_Place = tuple[str, str, str, bool]
Changes = Mapping[_Place, tuple[float, str, float | None, bool, bool]]
"""By name, domain, path and reach: when it was set, by the clock that all processes share, and the rest."""

_STAMPS_KEPT = 10_000
_IN_DOUBT = 600.0
"""Seconds for which an earlier value may still arrive, from a process that was held up."""


class SharedJar:
    """Gives `send` each change that this process makes to `jar`, until `close`."""

    def __init__(self, jar: CookieJar, send: Callable[[Changes], None]) -> None:
        self._jar, self._send = jar, send
        self._stamps: dict[_Place, float] = {}
        self._sweep_at = _STAMPS_KEPT
        self._taken: Cookie | None = None
        jar._listeners.append(self._note)

    def whole(self) -> Changes:
        """All that a new process has to be told."""
        return dict(_change(each, self._stamps.get(_place(each), 0.0)) for each in self._jar)

    def take(self, changes: Changes) -> None:
        """Those of another process."""
        for place, (stamp, value, expires, secure, http_only) in changes.items():
            if stamp >= self._stamps.get(place, 0.0):
                self._stamp(place, stamp)
                name, domain, path, host_only = place
                self._taken = Cookie(name, value, domain, path, expires, secure, http_only, host_only)
                self._jar.add(self._taken)

    def close(self) -> None:
        self._jar._listeners.remove(self._note)

    def _note(self, cookie: Cookie, old: Cookie | None) -> None:
        if cookie is not old and cookie is not self._taken:
            place, change = _change(cookie, monotonic())
            self._stamp(place, change[0])
            self._send({place: change})

    def _stamp(self, place: _Place, stamp: float) -> None:
        self._stamps[place] = stamp
        if len(self._stamps) > self._sweep_at:
            since = monotonic() - _IN_DOUBT
            self._stamps = {place: at for place, at in self._stamps.items() if at > since}
            self._sweep_at = 2 * len(self._stamps) + _STAMPS_KEPT


def _place(cookie: Cookie) -> _Place:
    return cookie.name, cookie.domain, cookie.path, cookie.host_only


def _change(cookie: Cookie, stamp: float) -> tuple[_Place, tuple[float, str, float | None, bool, bool]]:
    return _place(cookie), (stamp, cookie.value, cookie.expires, cookie.secure, cookie.http_only)
