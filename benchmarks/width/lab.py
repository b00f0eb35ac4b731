"""The servers and files that cases use. Each database server starts when it is first asked for."""

import sys
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from shop import serving

sys.path.append(str(Path(__file__).parents[2] / "tests"))


class Lab(ExitStack):
    def __enter__(self):
        [self.origin] = self.enter_context(serving())
        self._scratch = None
        return self

    def urls(self, kind, size, count):
        """That many URLs of one document."""
        return [f"{self.origin}/{kind}/{size}/{number}" for number in range(count)]

    def path(self, name):
        """A path in an empty folder, which lasts until the next call."""
        if self._scratch:
            self._scratch.cleanup()
        self._scratch = tempfile.TemporaryDirectory(prefix="getgo-width-")
        self.callback(self._scratch.cleanup)
        return Path(self._scratch.name, name)

    def postgres(self):
        """The URL of an empty database."""
        return self._postgres.new_database()

    def redis(self):
        """The URL of an empty database."""
        return self._redis.emptied()

    @cached_property
    def _postgres(self):
        from servers import PostgresServer

        return self.enter_context(PostgresServer())

    @cached_property
    def _redis(self):
        from servers import RedisServer

        return self.enter_context(RedisServer())


class Discard:
    """A storer that costs nothing."""

    def store(self, item):
        pass
