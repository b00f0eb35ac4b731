"""Reads robots.txt by RFC 9309."""

import codecs
import re
from collections.abc import Iterator
from urllib.parse import quote

from getgo.urls import canonical

LONGEST_DELAY = 60.0
"""A longer Crawl-delay counts as this many seconds."""

_READ = 512 * 1024
_LINE = re.compile(rb"[ \t]*([A-Za-z-]+)[ \t]*[: \t]([^#]*)")
_TOKEN = re.compile(r"[\w-]*")
_ASCII = bytes(range(0x20, 0x7F))
# URLs hold these escaped in the path and bare in the query, or the reverse. Both sides are compared escaped.
_ESCAPED = str.maketrans({character: f"%{ord(character):02X}" for character in " \"'<>^`{|}[]*$"})


class RobotsRules:
    """What one file allows the crawler named `token`, and the `delay` that it asks for."""

    def __init__(self, body: bytes, token: str) -> None:
        lines = _group(body[:_READ].rpartition(b"\n")[0] if len(body) > _READ else body, token.lower())
        delays = [value for key, value in lines if key == "crawl-delay" and re.fullmatch(r"\d*\.?\d+", value)]
        self.delay = min(max(map(float, delays), default=0.0), LONGEST_DELAY)
        patterns = {
            (_spell(value, key == "allow"), key == "allow")
            for key, value in lines
            if value and key != "crawl-delay"
        }
        # The longest pattern that matches decides, and Allow wins a tie.
        ranked = sorted(patterns, key=lambda rule: (len(rule[0]), rule[1]), reverse=True)
        self._rules = [(*_compile(pattern), allowed) for pattern, allowed in ranked]
        self._heads = tuple({head for head, _, allowed in self._rules if not allowed})

    def allows(self, url: str) -> bool:
        """Whether a normalised URL may be fetched."""
        if not self._heads:
            return True
        # A line break stands for the end, so that "$" is matched like any other character.
        path = url[url.index("/", 8) :].translate(_ESCAPED) + "\n"
        spellings = {canonical(path), _upper_escapes(path)} if "%" in path else (path,)
        if any(each.startswith(self._heads) for each in spellings):
            for head, rest, allowed in self._rules:
                for each in spellings:
                    if each.startswith(head) and (not rest or _holds(each, len(head), rest)):
                        return allowed
        return True


def product_token(user_agent: str | None) -> str:
    """The name that robots.txt knows this user agent by. A browser's goes by getgo."""
    named = re.search(r"compatible; *(?!MSIE)([\w-]+)", user_agent or "") or re.match(
        r"([\w-]+)", user_agent or ""
    )
    return named[1] if named and named[1].lower() not in ("mozilla", "desktop", "mobile") else "getgo"


def _lines(body: bytes) -> Iterator[tuple[str, str]]:
    for line in body.lstrip(codecs.BOM_UTF8).splitlines():
        if match := _LINE.match(line):
            yield match[1].decode().lower(), quote(match[2].strip(), _ASCII)


def _group(body: bytes, token: str) -> list[tuple[str, str]]:
    """The lines of every group for `token`, or else of every group for *."""
    groups: dict[str, list[tuple[str, str]]] = {}
    agents: set[str] = set()
    ruled = False
    for key, value in _lines(body):
        if key == "user-agent":
            if ruled:
                agents, ruled = set(), False
            agent = "*" if value.partition(" ")[0] == "*" else _TOKEN.findall(value)[0].lower()
            if agent in ("*", token):
                agents.add(agent)
                groups.setdefault(agent, [])
        elif key in ("allow", "disallow", "crawl-delay"):
            ruled |= key != "crawl-delay"
            for agent in agents:
                groups[agent].append((key, value))
    return groups.get(token, groups.get("*", []))


def _spell(pattern: str, allowed: bool) -> str:
    """Needless escapes, such as %7E, widen a Disallow to both spellings and narrow an Allow to that one."""
    return _upper_escapes(pattern) if allowed else canonical(pattern)


def _upper_escapes(text: str) -> str:
    return re.sub("%[0-9a-fA-F]{2}", lambda escape: escape[0].upper(), text)


def _compile(pattern: str) -> tuple[str, list[str]]:
    """What a path must start with, and what must follow in order."""
    if pattern.endswith("$"):
        pattern = pattern[:-1] + "\n"
    head, *rest = [part.translate(_ESCAPED) for part in pattern.split("*")]
    return head, [part for part in rest if part]


def _holds(path: str, start: int, parts: list[str]) -> bool:
    for part in parts:
        start = path.find(part, start)
        if start < 0:
            return False
        start += len(part)
    return True
