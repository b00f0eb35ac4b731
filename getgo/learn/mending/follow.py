"""Mends `follow`, from the links that the sampled pages gave last night."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice, product

from getgo.dom.node import Node
from getgo.errors import GetgoError
from getgo.learn.choosing.paging import choose_follow
from getgo.learn.choosing.selectors import selectors
from getgo.learn.finding.routes import is_alike
from getgo.learn.mending.diagnosis import Diagnosis, RuleChange
from getgo.learn.mending.scopes import Case, RowScope
from getgo.learn.names import BARE, Selector, cheapest_first
from getgo.learn.surroundings import is_aside
from getgo.learn.tree import lineage, one_per_path, tag_path
from getgo.pages.plan import Plan
from getgo.pages.read.field import Field
from getgo.pages.router import Router
from getgo.report import quantity
from getgo.urls import canonical
from getgo.verdict.sequences import place_of_page

Links = dict[RowScope, set[str]]
"""By page, canonical URLs."""
_MOST_SELECTORS = 40


class FollowMender:
    """The links of one kind of page. `is_next` fetches a page, and says if it goes on with their list."""

    def __init__(
        self,
        plan: Plan,
        router: Router,
        scopes: Sequence[RowScope],
        cases: Sequence[Case],
        is_next: Callable[[str], bool],
    ) -> None:
        self._plan, self._router, self._scopes, self._is_next = plan, router, scopes, is_next
        self._cases = cases
        self._records = [case.node for case in cases if case.node and case.node.parent]
        self._anchors, self._newcomers = cache(self._find_anchors), cache(self._find_newcomers)

    def mend(self, following: Sequence[Field]) -> Diagnosis:
        """`following` are the fields that follow their values, as mended."""
        plan, diagnosis = self._plan, Diagnosis()
        given = {each: self._read(each) for each in plan.follow}
        found = self._with_fields(list(given.values()), following)
        # The selectors that serve no kind of page any more, and so may be replaced.
        spare = list(plan.follow)
        for target, wanted in self._wanted().items():
            hit, total = self._recall(found, wanted)
            is_short = hit < total and any(
                self._is_short(each, found, target, wanted) for each in self._scopes
            )
            if hit >= 0.8 * total and not is_short and (hit or self._leads_to(found, target)):
                spare = [each for each in spare if not self._leads_to(given[each], target)]
                continue
            is_paging = target is plan
            # Those that a handler or a count gave are not a selector's to find.
            if plan.handle or (is_paging and plan.count) or not plan.follow:
                continue
            in_use = {each for each in spare if self._leads_elsewhere(given[each], target)}
            old = min(spare, key=lambda each: (each in in_use, _turns_pages(each) != is_paging), default=None)
            label = (old or plan.follow[0]).label
            complaint = f"it finds {hit} of last night's {quantity(total, 'link')} to {target.name} pages"
            learnt = self._learn(target, wanted) if total else self._learn_paging() if is_paging else None
            if learnt is None:
                why = "no selector finds them and nothing else" if total else "they are no longer on the page"
                reason = complaint if total else f"it finds no link to {target.name} pages"
                example = min(next(iter(wanted.values())))
                diagnosis.add(Diagnosis.refusal(label, f"{reason}, and {why}, such as {example}"))
                continue
            appended = "follow", len(plan.spec.follow) + len(diagnosis.changes)
            path = old.path if old and old not in in_use else appended
            diagnosis.changes.append(RuleChange(label, path, {"css": learnt[0]}, f"{complaint}. {learnt[1]}"))
            spare = [each for each in spare if each is not old]
        return diagnosis

    def _with_fields(self, given: list[Links], following: Sequence[Field]) -> Links:
        """All that is followed from each page: what the selectors have `given`, and the fields' links."""
        found = {scope: set[str]().union(*(each[scope] for each in given)) for scope in self._scopes}
        for case, field in product(self._cases, following):
            with suppress(GetgoError):
                found[case.scope] |= set(map(canonical, field.values(case.part)))
        return found

    def _read(self, field: Field) -> Links:
        found: Links = {}
        for scope in self._scopes:
            scope.part.read.links = []
            with suppress(GetgoError):
                field.gather(scope.part)
            found[scope] = set(map(canonical, scope.part.read.links))
        return found

    def _wanted(self) -> dict[Plan, Links]:
        """Last night's links, by the kind of page that they lead to."""
        wanted: dict[Plan, Links] = defaultdict(lambda: defaultdict(set))
        for scope in self._scopes:
            for url in scope.links:
                if target := self._router.route(url):
                    wanted[target][scope].add(canonical(url))
        return wanted

    def _find_anchors(self, scope: RowScope) -> dict[str, list[Node]]:
        anchors = defaultdict(list)
        for node in scope.node.css("a[href], link[href][rel~=next]") if scope.node else ():
            for url in _urls([node]):
                anchors[url].append(node)
        return anchors

    def _recall(self, found: Links, wanted: Links) -> tuple[int, int]:
        """How many of the links that are still on their pages were found, and of how many."""
        anywhere = set().union(*found.values())
        there = [
            (scope, url) for scope, urls in wanted.items() for url in urls if url in self._anchors(scope)
        ]
        # A row may have moved to another page, while a sidebar of this one still links to it.
        there = [
            (scope, url)
            for scope, url in there
            if url in anywhere
            or self._router.route(url) is self._plan
            or not self._is_only_aside(scope, url, wanted)
        ]
        hits = (
            url in (found[scope] if self._router.route(url) is self._plan else anywhere)
            for scope, url in there
        )
        return sum(hits), len(there)

    def _is_only_aside(self, scope: RowScope, url: str, wanted: Links) -> bool:
        def is_marginal(link: str) -> bool:
            return all(map(is_aside, self._anchors(scope).get(link, ())))

        return is_marginal(url) and not all(map(is_marginal, wanted[scope]))

    def _leads_to(self, links: Links, target: Plan) -> bool:
        return any(self._router.route(url) is target for urls in links.values() for url in urls)

    def _leads_elsewhere(self, links: Links, target: Plan) -> bool:
        return any(self._leads_to(links, each) for each in self._router.plans if each is not target)

    def _learn(self, target: Plan, wanted: Links) -> tuple[str, str] | None:
        """The selector and its evidence. It is learnt from the first page that still has such links."""
        first = next(scope for scope, urls in wanted.items() if not urls.isdisjoint(self._anchors(scope)))
        options, seen = [], set()
        for css, cost in cheapest_first(self._proposals(first, target, wanted)):
            nodes = {scope: scope.node.css(css) if scope.node else [] for scope in self._scopes}
            if (matches := tuple(map(tuple, nodes.values()))) not in seen:
                seen.add(matches)
                found = {scope: _urls(each) for scope, each in nodes.items()}
                hit, total = self._recall(found, wanted)
                if hit >= 0.97 * total and not self._finds_strays(nodes, target, wanted):
                    # A new row's link may have markup of its own. A next page's is one link.
                    taken = {url for each in found.values() for url in each if self._router.route(url)}
                    idle = len(set().union(*found.values())) - len(taken)
                    cost += min(3, idle)
                    options.append(((-hit, -len(taken) * (target is not self._plan)), cost, css, found))
        if not options:
            return None
        _, cost, css, found = min(options, key=lambda option: option[:3])
        for scope in self._scopes:
            if self._is_short(scope, found, target, wanted) and self._newcomers(scope, target) - found[scope]:
                return None
        hit, total = self._recall(
            found, {scope: urls for scope, urls in wanted.items() if scope is not first}
        )
        learnt, _ = self._recall(found, {first: wanted[first]})
        if not (hit or learnt > 2 or cost < 2 * BARE):
            return None
        further = f", and finds {hit} of the {total} on further pages" if total else ""
        return css, f"The new one was learnt from {quantity(learnt, 'link')} on one page{further}."

    def _proposals(self, scope: RowScope, target: Plan, wanted: Links) -> Iterator[Selector]:
        root = scope.node
        assert root is not None
        urls = sorted(wanted[scope] | self._newcomers(scope, target))
        anchors = [node for url in urls for node in self._anchors(scope).get(url, ())]
        shapes = {tag_path(node): node for node in anchors}
        best: list[Selector] = []
        for node in sorted(shapes.values(), key=is_aside)[:8]:
            found = cheapest_first(selectors(node, root))
            cheapest = [each for each in found if "href^=" not in each.css or target is not self._plan]
            yield from cheapest[:_MOST_SELECTORS]
            exact = (each for each in cheapest[:_MOST_SELECTORS] if _urls(root.css(each.css)) <= set(urls))
            best += islice(exact, 1)
        # A featured row may have markup of its own.
        yield from (one.then(", ", other) for one in best for other in best if one < other)
        if target is self._plan:
            yield from (Selector(css, 0) for css in choose_follow(root, self._records))

    def _find_newcomers(self, scope: RowScope, target: Plan) -> set[str]:
        """The links to `target` pages that only this page's main content has."""
        if target is self._plan or not target.patterns:
            return set()
        own = {
            each: {
                url
                for url, nodes in self._anchors(each).items()
                if self._router.route(url) is target and not all(map(is_aside, nodes))
            }
            for each in self._scopes
        }
        return own.pop(scope).difference(*own.values())

    def _is_short(self, scope: RowScope, found: Links, target: Plan, wanted: Links, extra: int = 0) -> bool:
        """Whether it gives fewer links to `target` pages than the next page does, or than it did."""
        counts = {
            each: sum(self._router.route(url) is target for url in found[each]) for each in self._scopes
        }
        later = [count for each, count in counts.items() if each.part.url in scope.links]
        return counts[scope] - extra < max(later, default=len(wanted.get(scope, ())))

    def _finds_strays(self, nodes: dict[RowScope, list[Node]], target: Plan, wanted: Links) -> bool:
        """Whether it also finds links that a crawl would take, and that are unlike last night's."""
        known = set().union(*wanted.values(), (canonical(scope.part.url) for scope in self._scopes))
        sequences = {place_of_page(url)[0] for url in known} if target is self._plan else set()
        pairs = [
            (scope, node, url) for scope, each in nodes.items() for node in each for url in _urls([node])
        ]
        right = [node for scope, node, url in pairs if url in wanted.get(scope, ())]
        models = one_per_path(right)
        is_marginal = all(map(is_aside, right))
        found = {scope: _urls(each) for scope, each in nodes.items()}
        for scope, node, url in pairs:
            if (kind := self._router.route(url)) is None or place_of_page(url)[0] in sequences:
                continue
            if kind is not target or (is_aside(node) and not is_marginal):
                return True
            if url in known or any(all(map(is_alike, lineage(node)[:3], lineage(each))) for each in models):
                continue
            if url not in self._newcomers(scope, target) or not self._is_short(
                scope, found, target, wanted, 1
            ):
                return True
        return False

    def _learn_paging(self) -> tuple[str, str] | None:
        """Where the further pages have new addresses, the link is proved by fetching what it leads to."""
        root = self._scopes[0].node
        if root is None:
            return None
        for css in choose_follow(root, self._records)[:1]:
            url = next(iter(root.links(css)), "")
            if url and self._router.route(url) is self._plan and self._is_next(url):
                return css, f"The new one leads to {url}, which goes on with the list."
        return None


def _turns_pages(follow: Field) -> bool:
    return re.search("next|pag|older|more", str(follow.source), re.I) is not None


def _urls(nodes: Sequence[Node]) -> set[str]:
    urls = (each.resolve(each.attr("href", default="")) for each in nodes if "href" in each.attrs)
    return {canonical(url.partition("#")[0]) for url in urls if url and url.startswith("http")}
