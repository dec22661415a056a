import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gradframe_nb import churn_table

START = pd.Timestamp("2024-01-01")
events = st.lists(
    st.tuples(st.sampled_from("abc"), st.integers(0, 60), st.integers(-5, 50)),
    max_size=15,
)


def table(rows, **options):
    log = pd.DataFrame(rows, columns=["who", "day", "paid"])
    log = log.assign(
        when=START + pd.to_timedelta(log["day"], "D"),
        shop=log["paid"] % 3,
        units=log["paid"],
    )
    settings = {
        "window": 10,
        "horizon": 20,
        "end": START + pd.Timedelta(days=200),
    } | options
    return churn_table(
        log,
        "who",
        "when",
        amount="paid",
        quantity="units",
        attributes=["shop"],
        **settings,
    )


@given(events, events)
def test_no_event_after_the_window_changes_a_feature(rows, more):
    rows = [("a", 0, 1), *rows]
    before = table(rows)
    first = (before["first_purchase"] - START).dt.days
    later = [
        (who, first[who] + 10 + day, paid) for who, day, paid in more if who in first
    ]
    early = [row for row in rows if row[0] in first and row[1] < first[row[0]] + 10]
    for changed in (rows + later, early):
        pd.testing.assert_frame_equal(
            table(changed).drop(columns="churn"), before.drop(columns="churn")
        )


@pytest.mark.parametrize(("day", "churn"), [(9, 1), (10, 0), (29, 0), (30, 1)])
def test_the_edges_of_the_horizon(day, churn):
    assert table([("a", 0, 5), ("a", day, 5)])["churn"].item() == churn


def test_what_is_left_out_is_counted():
    result = table(
        [("a", 0, 5), ("a", 29, 5), (None, 3, 5), ("b", 1, 5), ("c", 0, -5)], end=None
    )
    assert list(result.index) == ["a"] and list(result.attrs["left_out"].values()) == [
        1,
        1,
        1,
    ]


def test_bad_logs_are_explained():
    with pytest.raises(ValueError, match="Shorten the horizon"):
        table([("a", 0, 5)], end=None)
    with pytest.raises(ValueError, match="'when' holds '03/04/2024'"):
        churn_table(pd.DataFrame({"who": ["a"], "when": ["03/04/2024"]}), "who", "when")
