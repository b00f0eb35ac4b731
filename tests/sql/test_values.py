from decimal import Decimal
from enum import Enum
from typing import Any, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from getgo.backends.sql.values import Json, convert, value_kind

finite = {"allow_nan": False, "allow_infinity": False}


@given(
    st.integers() | st.floats(**finite) | st.decimals(**finite), st.sampled_from([int, float, Decimal, str])
)
def test_a_number_is_converted_only_if_it_reads_the_same(number, kind):
    try:
        converted = convert(number, kind)
    except ValueError:
        assert kind in (int, float)
    else:
        assert (type(converted), Decimal(str(converted))) == (kind, Decimal(str(number)))


@pytest.mark.parametrize(
    ("hint", "kind"),
    [
        (Literal["a", "b"], str),
        (Enum("Stars", {"ONE": 1}), int),
        (Literal["a", 1], None),
        (list[str], Json),
        (bool, bool),
        (Any, None),
    ],
)
def test_an_annotation_decides_the_kind_of_column(hint, kind):
    assert value_kind(hint) is kind
