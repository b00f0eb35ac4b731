from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapers import Do, Items, Walk

from getgo import Group, HTMLTask, RunFailed, UsageError, run
from getgo.frontier.codec import Codec


@dataclass
class Partial:
    title: str
    price: Decimal


@dataclass(frozen=True, slots=True)
class Typed(HTMLTask):
    url: str
    number: int | float = 0
    day: date | None = None
    so_far: Partial | None = None
    trail: tuple[str, ...] = ()
    extra: dict[int, list[bytes]] = field(default_factory=dict)

    def handle(self, root, ctx):
        pass


class Handmade(Walk):
    def __init__(self, url, when: datetime, then=Walk):
        self.url, self.when, self.then = url, when, then


def round_trip(task):
    return Codec().unpack(Codec().pack(task))


@given(
    st.builds(
        Typed,
        st.text(),
        st.integers() | st.floats(allow_nan=False, allow_infinity=False),
        st.none() | st.dates(),
        st.builds(Partial, st.text(), st.decimals(allow_nan=False)),
        st.lists(st.text()).map(tuple),
        st.dictionaries(st.integers(-9, 9), st.lists(st.binary())),
    )
)
def test_typed_fields_come_back_the_same(task):
    assert repr(round_trip(task)) == repr(task)


def test_plain_classes_task_classes_and_groups_come_back():
    task = Handmade("http://a.test/", datetime(2026, 1, 2, 3))
    first, second = round_trip(Group(task, Walk("http://b.test/"))).tasks
    assert (type(first), vars(first), second) == (Handmade, vars(task), Walk("http://b.test/"))


@pytest.mark.parametrize("value", [print, Decimal("1.5"), (1, 2), float("nan"), {1: 2}])
def test_a_field_that_would_come_back_changed_is_refused_by_name(value):
    with pytest.raises(UsageError, match=r"Do\.action"):
        Codec().pack(Do("http://a.test/", value))


def test_state_names_only_task_classes():
    with pytest.raises(UsageError, match="does not define"):
        Codec().unpack(b'["subprocess.Popen", {}]')


def test_a_task_that_cannot_be_kept_is_refused_at_follow(site, tmp_path):
    class Parent(Walk):
        def handle(self, root, ctx):
            ctx.follow(Do(self.url, print))

    with pytest.raises(RunFailed, match=r"Do\.action"):
        run(Parent(site.page("/")), Items(), state=tmp_path / "state")


def test_a_start_urls_password_is_sent_but_not_kept(site, tmp_path):
    url = site.page("/", '<a href="/next">').replace("//", "//me:s3cret@")
    run(Walk(url), Items(), state=tmp_path / "state", max_pages=0)
    assert not any(b"s3cret" in path.read_bytes() for path in tmp_path.iterdir())
    run(Walk(url), Items(), state=tmp_path / "state", max_pages=1)
    assert site.hits[0].headers["Authorization"] == "Basic bWU6czNjcmV0"


def test_a_renamed_class_keeps_its_stored_name_and_a_subclass_has_its_own():
    @dataclass
    class Renamed(HTMLTask):
        url: str
        __stored_as__ = "shop.Before"

        def handle(self, root, ctx): ...

    class Below(Renamed): ...

    assert Codec().unpack(b'["shop.Before",{"url":"u"}]') == Renamed("u")
    assert type(Codec().unpack(Codec().pack(Below("u")))) is Below


def test_an_annotation_that_cannot_be_read_spoils_no_other_field():
    @dataclass
    class Hinted(Walk):
        day: date | None = None
        shop: "OnlyForTypeCheckers" = None  # noqa: F821

    codec, task = Codec(), Hinted("http://a.test/", day=date(2024, 2, 29))
    assert codec.unpack(codec.pack(task)) == task
