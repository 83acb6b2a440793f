import gzip

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import planing
from planing import InputError
from planing.data.formats.opening import open_table
from planing.data.loading import Events, Request

X = [0.5, -1.25, 3.0] * 20
CLEAN = "m,M,kind\n" + "".join(f"{x},{row},{'sb'[row % 2]}\n" for row, x in enumerate(X))
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 9),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "a title": "Run 2 events\n\n" + CLEAN,
    "a padded title": "Run 2 events,,\n,,\n" + CLEAN,
    "comments": "# made on Monday, by hand\n# second line\n" + CLEAN,
    "a comment as wide as the header": "# Z prime, 13 TeV, Pythia\n" + CLEAN,
    "a commented header": "# " + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("\n", "\n  "),
    "spaces under comments": "# made on Monday, by hand\n# " + CLEAN.replace(",", " "),
    "spaces under a title": "Events of the second run\n\n" + CLEAN.replace(",", " "),
    "bars": CLEAN.replace(",", "|"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "units": CLEAN.replace("kind\n", "kind\n[GeV/c^2],1,\n"),
    "totals": CLEAN + "\nTotal,1770,\n,,\n",
    "totals and means": CLEAN + "45,1770,Sum\n0.75,29.5,Average\n",
    "a short row of totals": CLEAN + "TOTAL:,1770",
    "totals with no title": CLEAN + ",1770,\n",
    "totals and more": CLEAN + "45,1770,Total\n60,60,N\n",
    "a mean and a sum with no titles": CLEAN + "0.75,29.5,\n45,1770,\n,60,\n",
    "a sum in another language": CLEAN + "45,1770,Razem\n",
    "spaces above totals": (CLEAN + "45,1770,total\n").replace(",", " "),
}


def read(tmp_path, content, name="events.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    table = open_table(tmp_path / name, "")
    return {name: table.read(name).tolist() for name in table.names}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(tmp_path, form):
    assert read(tmp_path, SAVED[form]) == {"m": X, "M": list(range(60)), "kind": ["s", "b"] * 30}


def test_compression_and_a_name_that_looks_like_a_query(tmp_path):
    assert read(tmp_path, gzip.compress(CLEAN.encode()), "it's [a]; label=1.CSV.gz") == read(tmp_path, CLEAN)


def test_a_late_fraction_and_large_integers_survive(tmp_path):
    found = read(tmp_path, "x,n\n" + f"1,{2**63 + 1}\n" * 60_000 + "0.4,1\n")
    assert (found["x"][-1], found["n"][0]) == (0.4, 2**63 + 1)


def test_a_sparse_first_row_is_data(tmp_path):
    assert read(tmp_path, "7,,,\n" + "1,2,3,4\n" * 5)["c0"] == [7, 1, 1, 1, 1, 1]


def test_no_header_and_missing_cells(tmp_path):
    np.testing.assert_equal(
        read(tmp_path, "1,2.5\n3,\n4,NA\n5,1\n"), {"c0": [1, 3, 4, 5], "c1": [2.5, np.nan, np.nan, 1]}
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (CLEAN + "1.5,6", "row 61 .* fewer cells"),
        (CLEAN + "1.5,6,s,7\n", "row 61 .* more cells"),
        (CLEAN + "1.5,oops,s\n", "row 61 has 'oops'"),
        ("n,x\n" + "1,2\n0,3\n" * 5 + "oops,1\n", "row 11 has 'oops'"),
        (CLEAN.replace("m,M", "m,m"), "two columns named 'm'"),
        ('a,b\n"1,234",2\n"5,678",3\n', "decimals or thousands"),
        ("a;b\n1.234;2,5\n12;3,5\n", "decimals or thousands"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
    ids=range(9),
)
def test_faults_are_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize("name", ["events.parquet", "events.npy"])
def test_a_mislabelled_file(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read(tmp_path, CLEAN, name)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_every_frame_gives_the_same_columns(make):
    table = open_table(make({"x": [1.5, None], "kind": ["s", None], "n": [2**62 + 1, 0]}), "t")
    np.testing.assert_equal(
        [table.read(name).tolist() for name in table.names], [[1.5, np.nan], ["s", None], [2**62 + 1, 0]]
    )


def test_arrays():
    assert open_table(np.eye(2), "t").read("c1").tolist() == [0, 1]
    assert open_table(np.array([(1.5, 2)], [("x", ">f4"), ("n", ">i2")]), "t").read("x").tolist() == [1.5]
    assert np.isnan(open_table(np.ma.masked_equal([[1.0], [2.0]], 2), "t").read("c0")).tolist() == [False, True]


@pytest.mark.parametrize("separator", [";", "\t", " "])
@pytest.mark.parametrize("width", [1, 2, 5])
def test_nothing_but_decimal_commas(tmp_path, rng, separator, width):
    frame = pd.DataFrame(rng.normal(size=(50, width)).round(5)).add_prefix("x")
    assert read(tmp_path, frame.to_csv(sep=separator, decimal=",", index=False)) == frame.to_dict("list")


def test_other_programs_habits(tmp_path):
    assert read(tmp_path, " 1.5D+01  2\n-2.0D-01  3\n", "a.dat") == {"c0": [15, -0.2], "c1": [2, 3]}
    assert read(tmp_path, '"a" "b"\n"1" 0.5 7\n"2" 1.5 8\n"3" 2 9\n', "a.txt") == {
        "Unnamed: 0": [1, 2, 3],
        "a": [0.5, 1.5, 2],
        "b": [7, 8, 9],
    }
    assert len(read(tmp_path, "NULL,1.5\n2.5,3.5\n4.5,5.5\n")["c1"]) == 3


@pytest.mark.parametrize(("form", "code"), [("units", "units-row"), ("totals with no title", "totals-row")])
def test_rows_that_are_left_out_are_named(tmp_path, form, code):
    (tmp_path / "events.csv").write_text(SAVED[form])
    found = planing.inspect(tmp_path / "events.csv")
    assert (found.rows, [note.code for note in found.warnings]) == (60, [code])


@pytest.mark.parametrize("last", ["1,9000,b", "1,2,total"])
def test_an_unusual_last_event_is_no_total(tmp_path, last):
    assert len(read(tmp_path, CLEAN.replace(",s\n", ",total\n") + last)["M"]) == 61


@pytest.mark.parametrize("rows", [5, 3000])
def test_a_quoted_line_break(tmp_path, rows):
    frame = pd.DataFrame({"x": np.arange(rows), "remark": [*["fine"] * (rows - 2), 'one,\n"two"\n\nthree', "fine"]})
    assert read(tmp_path, frame.to_csv(index=False)) == frame.to_dict("list")


def test_stray_quotation_marks_do_not_swallow_rows(tmp_path):
    with pytest.raises(InputError, match=r"row 2 .* opens a quotation mark"):
        read(tmp_path, 'x,kind,y\n1,a,0\n2,",1\n3,b,0\n4,",1\n5,a,0\n')


@pytest.mark.parametrize("name", ["adult.test", "events", "run.2024.out"])
def test_text_under_any_name(tmp_path, name):
    assert read(tmp_path, CLEAN, name) == read(tmp_path, gzip.compress(CLEAN.encode()), f"{name}.gz")
    assert read(tmp_path, CLEAN, name)["m"] == X


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("book.xlsx", b"PK\x03\x04\x14\x00", "save .* as CSV"),
        ("events.jsonl", b'{"x": 1, "y": 2}\n' * 9, "JSON"),
        ("frame.pkl", b"\x80\x05\x95\x00\x00", "cannot tell how to read"),
    ],
)
def test_other_formats_are_not_taken_for_text(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content, name)


def test_words_for_nothing_are_words_among_words(tmp_path):
    found = read(tmp_path, "region,tag,x,none\nNA,NA,1,NA\nEU,None,NA,NA\n,NA,None,NA\nNone,NA,2.5,NA\n")
    assert (found["region"], found["tag"]) == (["NA", "EU", None, "None"], ["NA", "None", "NA", "NA"])
    np.testing.assert_equal([found["x"], found["none"]], [[1, np.nan, np.nan, 2.5], [np.nan] * 4])


def test_other_files_say_what_a_column_of_na_is(tmp_path):
    (tmp_path / "a.csv").write_text("region,x,n\nNA,NA,1\nNA,NA,2\n")
    (tmp_path / "b.csv").write_text("region,x,n\nNA,1,1\nEU,2,2\n")
    reader = Events([tmp_path / "a.csv", tmp_path / "b.csv"], Request()).reader
    assert reader.column("region").tolist() == ["NA", "NA", "NA", "EU"]
    np.testing.assert_equal(reader.column("2 * x"), [np.nan, np.nan, 2, 4])


@pytest.mark.parametrize("twin", ["MU", "mu.", "\uff4d\uff55"])
def test_a_category_that_is_spelled_twice(tmp_path, twin):
    path = tmp_path / "events.csv"
    path.write_text("channel,y\n" + "mu,0\nel,1\nel,0\nmu,1\n" * 20 + f"{twin},1\n", encoding="utf-8")
    with pytest.raises(InputError, match="may be one category or two") as stop:
        planing.plane(path, label="y")
    assert planing.inspect(path).columns["channel"].problem == str(stop.value)
    sample = Events(path, Request(label="y", categorical="channel")).sample([], seed=0, folds=2)
    assert len(sample.inputs[0].levels) == 3


def test_an_accent_is_one_letter_however_it_is_stored(tmp_path):
    assert read(tmp_path, "town,x\nZ\u00fcrich,1\nZu\u0308rich,2\n")["town"] == ["Z\u00fcrich"] * 2


@pytest.mark.parametrize(("separator", "quote"), [(" ", '"'), ("\t", '"'), (",", ""), (" ", "")])
def test_rs_header_has_no_name_for_the_rows(tmp_path, separator, quote):
    name, kind = ("jet pt", "t tbar") if quote else ("pt", "tt")
    rows = [["'m'", f"'{name}'", "'kind'"], *([f"'{n}'", f"{n}.5", "7", f"'{kind}'"] for n in (1, 2, 3))]
    found = read(tmp_path, "".join(f"{separator.join(row)}\n" for row in rows).replace("'", quote))
    assert found == {"Unnamed: 0": [1, 2, 3], "m": [1.5, 2.5, 3.5], name: [7] * 3, "kind": [kind] * 3}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<mu>,x\n1,2\n", {"<mu>": [1], "x": [2]}),
        ("# name: a\n# columns: 2\n 1 2\n 3 4\n", {"c0": [1, 3], "c1": [2, 4]}),
        ("m\n6 123,45\n7 000,5\n12,25\n", {"m": [6123.45, 7000.5, 12.25]}),
    ],
)
def test_what_looks_like_something_else(tmp_path, content, expected):
    assert read(tmp_path, content) == expected


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (["mu", "NA"], ["mu", ""], "'NA' in .* and empty cells in .* may both mean"),
        (["{}.5 GeV"], ["{}.5 TeV"], "in GeV in .* but in TeV"),
        (["{}.5"], ["{}.5%"], "plain numbers in .* but in %"),
    ],
)
def test_two_files_habits_are_no_difference(tmp_path, first, second, cause):
    for name, cells in (("a", first), ("b", second)):
        (tmp_path / f"{name}.csv").write_text("x,n\n" + "".join(f"{c.format(n)},1\n" for n in range(20) for c in cells))
    with pytest.raises(InputError, match=cause):
        Events([tmp_path / "a.csv", tmp_path / "b.csv"], Request()).reader.column("x")


def test_events_that_only_resemble_totals(tmp_path):
    assert len(read(tmp_path, CLEAN + "1,2,mean\n" * 3)["M"]) == 63
    assert len(read(tmp_path, CLEAN + "1,1770,s\n")["M"]) == 61


def test_single_spaces_round_empty_cells(tmp_path):
    frame = pd.DataFrame({"a": X, "empty": np.nan, "y": 1})
    found = read(tmp_path, frame.to_csv(sep=" "))
    assert (found["a"], found["y"]) == (X, [1] * 60)


def test_a_version_marks_no_thousands(tmp_path):
    assert read(tmp_path, "pt,version\n40.398,8.306.100\n51.200,8.306.100\n")["pt"] == [40.398, 51.2]
