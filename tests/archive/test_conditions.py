import numpy as np
import pytest

from audiolect.archive.columns import Column
from audiolect.archive.grouping import grouping_columns, groups_of, next_level, rounded
from audiolect.core.errors import UsageError

DATES = ["2016-05-12", "2016-12-05 19:30", "2017-05-01", ""]


class Table:
    """As much of an archive as grouping needs."""

    def __init__(self, **cells):
        self.metadata_names = list(cells)
        count = len(next(iter(cells.values())))
        self._cells = {"label": [""] * count, "path": [f"{place}.wav" for place in range(count)]} | cells

    def __len__(self):
        return len(self._cells["path"])

    def column(self, name):
        return Column(name, self._cells[name])

    own_column = column


@pytest.mark.parametrize(
    ("cells", "sign", "typed", "found"),
    [
        (DATES, "=", "12.5.2016", [0]),
        (DATES, ">", "12. 5. 2016", [1, 2]),
        (DATES, "=", "2016-05", [0]),
        (DATES, "=", "May 2017", [2]),
        (DATES, "=", "2016", [0, 1]),
        (DATES, "!=", "2016", [2, 3]),
        (DATES, "<=", "12/2016", [0, 1]),
        (DATES, ">", "2016", [2]),
        (DATES, ">=", "13/5/2016", [1, 2]),
        (["27/05/2016", "05/12/2016"], "=", "5/12/2016", [1]),
        (["05/27/2016", "05/12/2016"], "=", "5/12/2016", [1]),
        (["05/27/2016", "05/12/2016"], "=", "12.5.2016", [1]),
        (["20160527", "20170101"], "=", "2016", [0]),
        (["2016-05", "2017-01"], "=", "2016", [0]),
        (["999", "2016"], "<", "2016", [0]),
    ],
)
def test_a_typed_date_means_what_it_says(cells, sign, typed, found):
    assert np.flatnonzero(Column("when", cells).passing(sign, typed)).tolist() == found


@pytest.mark.parametrize(
    ("cells", "typed", "found"),
    [
        (["0.5", "0.75", ""], "0.50", [0]),
        (["0,5", "0,75"], "0.5", [0]),
        (["3.0", "4.0"], "4", [1]),
        (["1.1", "1.10"], "1.10", [1]),
        (["0.5", "0.75"], "0.6", []),
        (["0.5", "a"], "0.50", []),
    ],
)
def test_a_number_equals_its_other_spellings_unless_a_cell_has_its_own(cells, typed, found):
    assert np.flatnonzero(Column("depth", cells).passing("=", typed)).tolist() == found


@pytest.mark.parametrize("sign", ["=", ">="])
@pytest.mark.parametrize(
    ("typed", "cause"), [("5/12/2016", "day or the month first"), ("2016-13", "holds dates")]
)
def test_a_date_that_cannot_be_read_is_refused(sign, typed, cause):
    with pytest.raises(UsageError, match=cause):
        Column("when", DATES).passing(sign, typed)


def test_the_conditions_of_a_range_pick_out_its_recordings(rng):
    table = Table(depth=[*(str(each) for each in rng.normal(size=200)), "", "n/a"])
    groups, column = groups_of(table, "depth"), table.column("depth")
    assert (len(groups.names), groups.names[-1], np.bincount(groups.codes)[-1]) == (13, "", 2)
    for code, (low, high) in enumerate(groups.conditions[:-1]):
        passes = column.passing(">=", low[7:]) & column.passing("<=", high[7:])
        assert (passes == (groups.codes == code)).all()
    assert [rounded(each) for each in ("0.30000000000000004", "51.5073509", "0012", "1.5")] == [
        "0.3",
        "51.5074",
        "0012",
        "1.5",
    ]


def test_a_genre_leads_to_its_shows_however_many_and_a_show_to_its_recordings():
    rows = range(400)
    table = Table(
        genre=[f"g{i // 100}" for i in rows],
        channel=[f"c{i % 7}" for i in rows],
        show=[f"s{i // 4}" for i in rows],
    )
    assert [next_level(table, by, np.ones(400, bool)) for by in ("genre", "show")] == ["show", "path"]


def test_a_column_that_is_mostly_blank_and_never_repeats_is_compared_last():
    archive = Table(recorded=DATES + [""] * 4, genre=list("aabbccdd"), take=list("12345678"))
    assert grouping_columns(archive) == ["genre", "recorded"]
