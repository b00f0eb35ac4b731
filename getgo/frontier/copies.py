"""Which of several pages with one claim was stored, so that later runs choose the same."""

_MOST_CLAIMS, _MOST_COPIES = 100_000, 2000


class Copies:
    """`originals` has, by the URL of a copy, that of the page which was stored. The baseline keeps it."""

    def __init__(self) -> None:
        self.originals: dict[str, str] = {}
        self._holders: dict[bytes, str] = {}

    def note(self, claim: bytes, url: str, won: bool) -> None:
        if won:
            if len(self._holders) < _MOST_CLAIMS:
                self._holders[claim] = url
        elif (holder := self._holders.get(claim, url)) != url and len(self.originals) < _MOST_COPIES:
            self.originals[url] = holder

    def original_of(self, url: str) -> str | None:
        """None too if that has been a copy itself, since two pages must not each give way to the other."""
        original = self.originals.get(url)
        return None if original in self.originals else original

    def forget(self, url: str) -> None:
        self.originals.pop(url, None)
