"""From rules that a redesign broke, and the baseline of their last good run, to rules that are proved."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any, Unpack

from getgo.engine.destination import To
from getgo.errors import StorageError, UsageError
from getgo.learn.mending.baselines import Baselines
from getgo.learn.mending.classes import PythonFile, changed_spec, file_of
from getgo.learn.mending.diagnosis import CannotMend, Diagnosis, RuleChange
from getgo.learn.mending.fetcher import SampleFetcher
from getgo.learn.mending.pages import PageMender
from getgo.learn.mending.toml import edited_rules
from getgo.pages.api import Pages, default_settings, plans_of
from getgo.pages.plan import Plan
from getgo.pages.router import Router
from getgo.pages.rules import Rules, compile_pages, load_rules
from getgo.pages.spec import toml
from getgo.pages.spec.digest import digest_of_pages
from getgo.pages.spec.options import several
from getgo.secrets import Secrets
from getgo.settings import Keywords, Settings, layered
from getgo.verdict.census import Census
from getgo.windows import move

_NO_BASELINE = (
    "Mending goes by the rows of a good run, so give that run's output, and its name (--name) or baseline "
    "(--baseline) if it had one."
)


@dataclass(frozen=True)
class Mended:
    """What `mend` proved. Nothing is written until `write` is called."""

    path: Path
    """The rules file, or the Python file of the classes."""
    before: str
    """Its text as it is."""
    text: str
    """Its text with the changes."""
    changes: Sequence[RuleChange]
    """Empty if the old rules still hold."""
    notes: Sequence[str]
    """What could not be checked."""
    encoding: str = field(default="utf-8", repr=False)
    """That of the file."""

    @property
    def diff(self) -> str:
        """The changed lines, as `patch` takes them."""
        # A form feed or a line separator in a comment ends no line.
        before, after = (StringIO(each, newline="\n").readlines() for each in (self.before, self.text))
        lines = unified_diff(before, after, str(self.path), str(self.path), n=0)
        ending = "\n\\ No newline at end of file\n"
        return "".join(each if each.endswith("\n") else each + ending for each in lines)

    def write(self, path: str | os.PathLike[str] | None = None) -> None:
        """Replace the file in one step, or write another with its permissions. Raises `OSError`."""
        target = Path(path or self.path).resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}")
        try:
            draft.touch(0o600)
            draft.write_bytes(self.text.encode(self.encoding))
            shutil.copymode(self.path, draft)
            move(draft, target)
        finally:
            draft.unlink(missing_ok=True)


def mend(
    pages: Pages | str | os.PathLike[str], to: To, start: Any = None, **settings: Unpack[Keywords]
) -> Mended:
    """Relearn the selectors that no longer give the rows which the crawl into `to` last had.

    `pages` is a rules file, loaded or not, or `Page` classes; `start` and `settings` are the crawl's. It
    blocks. No file of rules is written, but the baseline is told to judge the mended ones.

    Raises `CannotMend` if it can prove neither the old rules nor new ones, `StorageError` if the baseline
    cannot be read, and `UsageError` for a wrong argument.
    """
    loaded = load_rules(pages) if isinstance(pages, str | os.PathLike) else pages
    return Mender(loaded, to, start, settings).mend()


class Mender:
    """`mend` in two steps. Making one reads the baseline, and fetches nothing."""

    def __init__(self, pages: Pages, to: To, start: Any, given: Any) -> None:
        self._plans, self._rules = plans_of(pages), pages if isinstance(pages, Rules) else None
        rules, self._router = self._rules, Router(self._plans)
        self._given: Any = layered(default_settings(rules, self._plans), given)
        self._settings = Settings.of(**self._given)
        self._start = rules.start if rules and start is None else start
        self._baselines = Baselines(to, self._settings)
        self._digest = self._router.digest()

    @property
    def has_baseline(self) -> bool:
        """These very rules, or some that they were mended from or into, have had a good run."""
        return self._baselines.of(self._digest) is not None

    def mend(self) -> Mended:
        """Raises as the function `mend` does."""
        secrets = Secrets(self._settings.secrets)
        try:
            return self._mended(self._diagnose(), secrets)
        except CannotMend as error:
            reasons, misreads = list(map(secrets.conceal, error.reasons)), error.misreads
        # Raised out here, so that no traceback shows the first error, which may hold a secret.
        raise CannotMend(reasons, misreads=misreads)

    def _diagnose(self) -> Diagnosis:
        if not (baseline := self._baselines.of(self._digest) or next(iter(self._baselines.all), None)):
            raise CannotMend([f'"{self._settings.name}" has no baseline at that output. {_NO_BASELINE}'])
        fetcher = SampleFetcher(self._settings, self._given, self._start_urls(baseline.census))
        menders = [
            PageMender(each, self._router, baseline.census, fetcher, self._settings) for each in self._plans
        ]
        requests = [request for each in menders for request in each.requests]
        answers, diagnosis = iter(fetcher.fetch(requests) if requests else ()), Diagnosis()
        for number, mender in enumerate(menders):
            found = mender.mend(list(islice(answers, len(mender.requests))))
            found.changes = [replace(each, page=number) for each in found.changes]
            diagnosis.add(found)
        if diagnosis.reasons or not (diagnosis.changes or (requests and diagnosis.is_checked)):
            raise CannotMend(diagnosis.reasons or diagnosis.notes, misreads=diagnosis.misreads)
        return diagnosis

    def _start_urls(self, census: Census) -> list[str]:
        given = several(self._start) if isinstance(self._start, Collection) else [self._start]
        urls = [each if isinstance(each, str) else getattr(each, "url", None) for each in given[:100]]
        sampled = [each.start for kind in census.kinds.values() for each in kind.samples if each.start]
        return [each for each in urls if isinstance(each, str) and "{" not in each] + sampled

    def _mended(self, diagnosis: Diagnosis, secrets: Secrets) -> Mended:
        changes = [replace(each, evidence=secrets.conceal(each.evidence)) for each in diagnosis.changes]
        for each in changes:
            if secrets.conceal(text := str(each.options)) != text:
                raise CannotMend([f"{each.label}: the only selector that fits would hold a secret."])
        notes = [secrets.conceal(each) for each in diagnosis.notes]
        if self._rules:
            data = self._rules.path.read_bytes()
            before = data.decode(toml.encoding_by_mark(data))
            text = edited_rules(before, changes) if changes else before
            mended = Mended(self._rules.path, before, text, changes, notes)
            digest = Router(compile_pages(toml.parse(text.removeprefix("\ufeff"))["page"])).digest()
        else:
            if self._plans[0].spec.cls is None or (path := file_of(self._plans)) is None:
                raise UsageError("only a rules file, or Page classes in a file, can be mended")
            file = PythonFile(path)
            mended = Mended(path, file.text, file.edited(self._plans, changes), changes, notes, file.encoding)
            digest = _digest_with(self._plans, changes)
        try:
            self._baselines.hand_on(self._digest, digest or "")
        except StorageError as error:
            raise CannotMend(
                [f"a run with the mended rules could not be judged: {error}"], misreads=diagnosis.misreads
            ) from None
        return mended


def _digest_with(plans: Sequence[Plan], changes: Sequence[RuleChange]) -> str:
    specs = [each.spec for each in plans]
    for each in changes:
        specs[each.page] = changed_spec(specs[each.page], each.path, each.options)
    return digest_of_pages([(spec, plan.handle) for spec, plan in zip(specs, plans, strict=True)])
