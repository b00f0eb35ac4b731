"""Any JSON is cut to its room, and never in silence."""

from hypothesis import given, settings
from hypothesis import strategies as st

from getgo.mcp.cutting import Cutter, compact_json

TEXTS = st.builds(lambda text, times: text * times, st.text(max_size=4), st.sampled_from([1, 30, 900]))
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS
DATA = st.recursive(
    LEAVES,
    lambda inner: (
        st.builds(list.__mul__, st.lists(inner, max_size=3), st.sampled_from([1, 8]))
        | st.dictionaries(TEXTS, inner, max_size=6)
    ),
    max_leaves=12,
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(DATA, st.integers(50, 4000))
def test_data_fits_its_room_and_is_whole_unless_a_cut_is_told(data, room):
    cutter = Cutter(str)
    shown = cutter.fit({"data": data}, room)
    assert len(compact_json(shown).encode()) <= room + 50
    assert (shown == {"data": data}) == (not cutter.cuts)


def test_long_members_share_the_room_and_short_ones_stay_whole():
    cutter = Cutter(str)
    shown = cutter.fit({"a": "x" * 5000, "ok": True, "b": list(range(5000)), "c": "short"}, 2000)
    assert (shown["ok"], shown["c"]) == (True, "short")
    assert 900 < len(shown["a"]) < 1000 and shown["b"] == list(range(len(shown["b"])))
    assert cutter.cuts == [
        f"a: the first {len(shown['a'])} of 5,000 characters",
        f"b: the first {len(shown['b'])} of 5,000 entries",
    ]
