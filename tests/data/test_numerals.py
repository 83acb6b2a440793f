import numpy as np
import pandas as pd
import pytest

from planing import InputError
from planing.data.formats.opening import open_table

AMOUNTS = np.r_[np.random.default_rng(0).normal(0, 3000, 40).round(2), 0, 1234567.5]


def swapped(text, thousands):
    return text.translate(str.maketrans({",": thousands, ".": ","}))


FORMS = {
    "thousands commas": lambda x: f"{x:,.2f}",
    "thousands points": lambda x: swapped(f"{x:,.2f}", "."),
    "thousands spaces": lambda x: swapped(f"{x:,.2f}", " "),
    "narrow spaces and euros": lambda x: swapped(f"{x:,.2f}", "\u202f") + "\u00a0€",
    "apostrophes": lambda x: f"{x:,.2f}".replace(",", "\u2019"),
    "dollars": lambda x: f"{'-' * (x < 0)}${abs(x):,.2f}",
    "dollars before the sign": lambda x: f"US$ {x:.2f}",
    "accountants' brackets": lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}",
    "a minus at the end": lambda x: f"{abs(x):.2f}{'-' * (x < 0)}",
    "a typographic minus": lambda x: f"{x:.9e}".replace("-", "−"),
    "percentages": lambda x: f"{100 * x:.0f}%",
    "percentages with a comma": lambda x: swapped(f"{100 * x:.1f} %", ""),
    "a unit": lambda x: f"{x} GeV" if x else "0",
    "a unit that starts like an exponent": lambda x: f"{x}eV",
}


def read(tmp_path, **columns):
    pd.DataFrame(columns).to_csv(tmp_path / "events.csv", index=False, sep=";")
    return open_table(tmp_path / "events.csv", "").read("x")


@pytest.mark.parametrize("form", FORMS)
def test_numbers_as_spreadsheets_write_them(tmp_path, form):
    cells = [*map(FORMS[form], AMOUNTS.tolist()), "n/a"]
    np.testing.assert_equal(read(tmp_path, x=cells, row=range(len(cells))), np.r_[AMOUNTS, np.nan])
    np.testing.assert_equal(open_table({"x": cells}, "").read("x"), np.r_[AMOUNTS, np.nan])


@pytest.mark.parametrize(
    ("cells", "others", "expected"),
    [
        (["1,234", "950"], ["0.5", "2"], [1234, 950]),
        (["1,234", "950"], ["0,5", "2"], [1.234, 950]),
        (["1.234", "950"], ["1.000,5", "2"], [1234, 950]),
        (["1.234", "950"], ["1", "2"], [1.234, 950]),
        (["1.230", "950", "12", "7", "88.415"], ["0,5"] * 5, [1230, 950, 12, 7, 88415]),
        (["1.230", "-999", "88.415"], list("123"), [1.23, -999, 88.415]),
        (["90.629", "91.200"], ["192.168.100.101", "10.100.200.100"], [90.629, 91.2]),
        (["90.629", "91.200", "9.000", "5.125"], ["1", "2", "5", "1.250"], [90.629, 91.2, 9, 5.125]),
        (["90.629", "91.200"], ["11,13", "0.5"], [90.629, 91.2]),
        (["12,34,567", "1,000"], ["1", "2"], [1234567, 1000]),
    ],
)
def test_other_numbers_settle_a_mark(tmp_path, cells, others, expected):
    assert read(tmp_path, x=cells, other=others).tolist() == expected


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1,234", "950"], "decimals or thousands"),
        ([f"{n:,}".replace(",", ".") for n in range(1, 1200, 2)], "decimals or thousands"),
        (["1,5", "2.5"], "one decimal mark"),
        ([f"{n}.5%" for n in range(20)] + ["0.4"], "holds numbers"),
        ([f"{n}.5 GeV" for n in range(20)] + ["1.5 TeV"], "row 21 has '1.5 TeV'"),
        ([f"${n}" for n in range(20)] + ["€5"], "row 21 has '€5'"),
        ([f"{n}.5 ± 0.1" for n in range(20)], "holds numbers"),
    ],
)
def test_what_is_ambiguous_stops(tmp_path, cells, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, x=cells, row=range(len(cells)))


@pytest.mark.parametrize(
    "cells",
    [
        ["2j", "3j", "4j"] * 9,
        ["(1)", "(2)"] * 9,
        [f"{n}j" for n in range(12)] * 9,
        [f"({n}.5, {n + 1}.5]" for n in range(12)] * 9,
        ["1-", "1", "2-"] * 9,
        [f"{row}{seat}" for row in range(1, 20) for seat in "AB"],
        [f"{day}.01.2024" for day in range(1, 28)],
    ],
)
def test_names_with_digits_stay_names(tmp_path, cells):
    assert read(tmp_path, x=cells, row=range(len(cells))).tolist() == cells
