"""A storer of your own needs one method: python examples/custom_storer.py URL"""

import sys
from collections import Counter

from go_blog import BlogEntry, BlogIndex

from getgo import run


class TagCounter:
    def __init__(self) -> None:
        self.tags: Counter[str] = Counter()

    def store(self, entry: BlogEntry) -> None:
        self.tags.update((entry.tags or "").split())


if __name__ == "__main__":
    counter = TagCounter()
    run(BlogIndex(*sys.argv[1:]), counter)
    for tag, count in counter.tags.most_common():
        print(count, repr(tag))
