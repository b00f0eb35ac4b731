"""A set of task keys in bounded memory: enough to tell whether it is the same as another, or holds it."""

from msgspec import Struct

_MOST = 10_000


class KeySample(Struct):
    """The first four bytes of each key that are below `bound`, which falls as the keys grow many."""

    count: int = 0
    total: str = "0"
    """The sum of the keys, in hex. It stands for them all, whatever their order."""
    bound: int = 2**32
    heads: set[int] = set()

    def add(self, key: bytes) -> None:
        self.count += 1
        self.total = f"{(int(self.total, 16) + int.from_bytes(key)) % 2**128:032x}"
        if (head := int.from_bytes(key[:4])) < self.bound:
            self.heads.add(head)
            if len(self.heads) > _MOST:
                self.bound //= 2
                self.heads = {each for each in self.heads if each < self.bound}

    def share_in(self, other: "KeySample") -> float:
        """About what share of these keys `other` has too."""
        ours = {each for each in self.heads if each < other.bound}
        return len(ours & other.heads) / len(ours) if ours else float(self.total == other.total)

    def is_within(self, other: "KeySample") -> bool:
        """Whether `other` certainly has every one of these keys."""
        return self.total == other.total or (self.bound == 2**32 and self.heads <= other.heads)
