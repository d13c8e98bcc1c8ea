import bz2
import datetime
import gzip
import lzma
import struct
import subprocess
import sys
import tempfile
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from bench.data import errors
from bench.data.files import kinds, packed
from bench.data.files.formats import read_cells
from bench.errors import BenchError
from bench.export.rows import Columns

CLEAN = "age,dose,town,y\n61,1.5,Zürich,1\n47,0.25,Genève,0\n55,12.75,Zürich,0\n70,3.5,Bern,1\n"
VALUES = [[61, 1.5, 2], [47, 0.25, 1], [55, 12.75, 2], [70, 3.5, 0]]
FRAME = pl.read_csv(CLEAN.encode())
HEADER, ROWS = CLEAN.split("\n", 1)


def assert_clean(table):
    assert [feature.name for feature in table.features] == ["age", "dose", "town"]
    assert table.features[2].levels == ("Bern", "Genève", "Zürich")
    assert table.values.tolist() == VALUES
    assert table.outcome.y.tolist() == [1, 0, 0, 1]
    assert table.row_ids.tolist() == [0, 1, 2, 3]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if isinstance(cell, datetime.date):
                        sheet.write_datetime(at, column, cell, day)
                    elif cell == "#DIV/0!":
                        sheet.write_formula(at, column, "=1/0", None, cell)
                    else:
                        sheet.write(at, column, cell)
    return path


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "CR": CLEAN.replace("\n", "\r"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "a decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "title": "Cohort of 2024\n\n" + CLEAN,
    "title with CR": ("Cohort of 2024\n\n" + CLEAN).replace("\n", "\r"),
    "padded title": "Cohort,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nRows,4\n" + CLEAN,
    "group names": "Patient,Patient,Place,Outcome\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n47", "\n\n,,,\n  \n47") + ",,,\n\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "separator after the header only": f"{HEADER},\n{ROWS}",
    "separator after the rows only": HEADER + "\n" + ROWS.replace("\n", ",\n"),
    "stray spaces": CLEAN.replace(",", " ,\t"),
    "quotes after spaces": CLEAN.replace("Zürich", ' "Zürich"'),
    "labels with a point": CLEAN.replace(",1\n", ",1.0\n"),
    "units row": f"{HEADER}\nyears,mg/dL,,-\n{ROWS}",
    "no units": f"{HEADER}\n-,-,,-\n{ROWS}",
    "total row": CLEAN + "Total,18,,2\n",
    "code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(load, content):
    assert_clean(load(content))


def test_valid_utf8_is_never_read_as_another_encoding(load, cells):
    assert cells(load("x,y\n−3.28,0\n−1.5,1\n"), "x") == [-3.28, -1.5]


def test_a_named_encoding_is_used_and_a_wrong_one_is_refused(load, refusal):
    content = "town,y\nŁódź,0\nKraków,1\n".encode("cp1250")
    assert load(content, encoding="cp1250").features[0].levels == ("Kraków", "Łódź")
    assert "datasets.d.encoding" in refusal(content, encoding="utf-8")
    assert 'no encoding "klingon"' in refusal(content, encoding="klingon")


def test_without_a_header_columns_are_numbered(load, refusal):
    assert load(ROWS, header=False, target="column4").values.tolist() == VALUES
    assert "header = false" in refusal(ROWS, target="column4")


def test_a_row_that_starts_with_an_error_cell_is_kept(load, cells):
    assert cells(load(CLEAN.replace("47", "#N/A")), "age") == [61, None, 55, 70]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("47,", "47,,"), "row 3 has 5 cells, not 4"),
        ("Title\n\n" + CLEAN.replace("55,", ""), "row 6 has 3 cells, not 4"),
        (CLEAN.replace("age,", ""), "row 2 has 4 cells, not 3"),
        (CLEAN.replace("Genève,0", 'Genève,"0'), "row 3"),
        (CLEAN.replace("Genève", '"Genève').replace("Bern", 'Bern"'), "row 3, column 3: a quote"),
        ("", "empty"),
        ("\n\n", "empty"),
        (HEADER, "no rows"),
        (HEADER + "\n,,,\n", "no rows"),
        (b"%PDF-1.7", "not a table"),
        (b"PK\x03\x04 cut short", "this workbook cannot be read"),
        (b"PAR1\x15 cut short", "this Parquet file cannot be read"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(refusal, content, message):
    assert message in refusal(content)


def test_row_numbers_count_titles_and_empty_rows(refusal):
    content = "Title\n" + CLEAN.replace("\n55,", "\n\n \nabout 55,")
    assert 'row 7, column "age"' in refusal(content)


def test_a_quoted_cell_may_hold_separators_and_line_ends(load, cells):
    assert cells(load(CLEAN.replace("Bern", '"Bern,\nold town"')), "town")[3] == "Bern, old town"


def test_columns_of_one_name_are_both_kept(load):
    table = load(CLEAN.replace("dose", "age"))
    assert [feature.name for feature in table.features] == ["age", "age_2", "town"]


def test_every_format_gives_the_same_table(load, tmp_path):
    FRAME.write_parquet(tmp_path / "t[1].parquet")
    workbook(tmp_path / "t.xlsx", data=[FRAME.columns, *FRAME.rows()])
    pyreadstat.write_sav(FRAME.to_pandas(), tmp_path / "t.sav")
    pyreadstat.write_dta(FRAME.to_pandas(), tmp_path / "t.dta")
    (tmp_path / "t.arff").write_text(
        "@relation t\n@attribute age integer\n@attribute dose integer\n"
        f"@attribute town {{Zürich,Genève,Bern}}\n@attribute y {{0,1}}\n@data\n{ROWS}",
        encoding="utf-8",
    )
    for name in ("t[1].parquet", "t.xlsx", "t.sav", "t.dta", "t.arff"):
        assert_clean(load(tmp_path / name))
    assert_clean(load(FRAME))
    assert_clean(load(FRAME.to_pandas()))


def test_value_labels_make_categories_only_when_all_values_have_one(load, cells, tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, 1, None], "age": [40, 50, 99, 60], "y": [0, 1, 1, 0]})
    labels = {"sex": {1: "male", 2: "female"}, "age": {99: "99 or older"}}
    pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_value_labels=labels)
    table = load(tmp_path / "t.sav")
    assert cells(table, "sex") == ["male", "female", "male", None]
    assert cells(table, "age") == [40, 50, 99, 60]


def test_a_workbook_keeps_all_digits_and_reads_late_oddities(load, cells, tmp_path):
    numbers = [1e-12, 57.83117781335825, 1.234, *np.arange(297) / 8]
    rows = [[None, x, datetime.date(2020, 1, 2), at % 2] for at, x in enumerate(numbers)]
    rows[250][1], rows[260][1], numbers[250], numbers[260] = "<5", "#DIV/0!", 5, None
    path = workbook(tmp_path / "t.xlsx", s=[["Title"], [], [None, "x", "seen", "y"], *rows])
    for keys in ({}, {"decimal": ","}):
        table = load(path, **keys)
        assert cells(table, "x") == numbers
        assert table.left_out == {"seen": "a date"}


def test_the_sheet_with_the_target_is_read_unless_one_is_named(load, refusal, tmp_path):
    data = [FRAME.columns, *FRAME.rows()]
    notes = [["column", "meaning"], *[["y", "outcome"]] * 30]
    path = workbook(tmp_path / "t.xlsx", Notes=notes, Data=data, Pilot=data[:3], Blank=[])
    assert_clean(load(path))
    assert len(load(path, sheet="pilot").outcome.y) == len(load(path, sheet=3).outcome.y) == 2
    assert 'Did you mean "Pilot"?' in refusal(path, sheet="Pilots")
    assert "count from 1" in refusal(path, sheet=0)


def test_a_frame_keeps_every_bit_and_is_typed_like_a_file(load, cells):
    exact = np.random.default_rng(0).normal(size=4) * 1e-7
    frame = pd.DataFrame(
        {
            "exact": exact,
            "single": exact.astype("float32"),
            "mixed": [exact[0], "<5", "n/a", 2],
            "stage": pd.Categorical([10, 2, 2, None]),
            "count": pd.array([1, None, 3, 3], dtype="Int64"),
            "seen": pd.date_range("2020-01-01", periods=4, tz="UTC"),
            7: [True, False, True, True],
            "y": [True, False, True, False],
        }
    )
    table = load(frame)
    assert cells(table, "exact") == exact.tolist()
    assert cells(table, "single") == [float(str(x)) for x in exact.astype("float32")]
    assert cells(table, "mixed") == [exact[0], 5, None, 2]
    assert table.features[3].levels == ("2", "10")
    assert cells(table, "count") == [1, None, 3, 3]
    assert cells(table, "7") == [1, 0, 1, 1]
    assert table.outcome.outputs == ("false", "true")
    assert table.left_out == {"seen": "a date"}


def test_a_file_past_a_limit_is_refused(refusal, monkeypatch):
    wide = ",".join(f"c{at}" for at in range(errors.MAX_COLUMNS + 1))
    assert "25,001 columns are over the limit" in refusal(f"{wide}\n{wide}\n")
    monkeypatch.setattr(kinds, "MAX_BYTES", 10)
    assert "over the limit" in refusal(CLEAN)


def test_loading_imports_no_heavy_library(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN, encoding="utf-8")
    workbook(tmp_path / "t.xlsx", data=[FRAME.columns, *FRAME.rows()])
    script = """
import sys
from bench.data.load import load_table
from bench.suite.load import load_suite
for path in sys.argv[1:]:
    dataset = {"path": path, "target": "y", "where": "age > 0"}
    load_table(load_suite({"datasets": {"d": dataset}, "matrix": {"model": "logistic"}}), "d")
print(sorted({"sklearn", "scipy", "pandas", "requests"} & set(sys.modules)))
"""
    command = [sys.executable, "-c", script, tmp_path / "t.csv", tmp_path / "t.xlsx"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"


def test_a_far_cell_in_a_workbook_is_refused_before_it_fills_the_memory(refusal, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "y")
        sheet.write("XFD1048576", 1)
    assert "reaches to cell XFD1048576" in refusal(tmp_path / "t.xlsx")


@pytest.mark.parametrize("content", ["x;y\n1.234;0\n2.500;1\n", "x\ty\n1.234\t0\n950\t1\n"])
def test_a_point_that_may_mark_thousands_is_not_guessed(load, refusal, cells, content):
    assert 'row 2, column "x": "1.234" may have a decimal mark' in refusal(content)
    assert cells(load(content, decimal=","), "x")[0] == 1234
    assert cells(load(content, decimal="."), "x")[0] == 1.234


def test_a_decimal_point_elsewhere_settles_a_file_with_semicolons(load, cells):
    assert cells(load("x;z;y\n1.234;0.5;0\n950;2;1\n"), "x") == [1.234, 950]


@pytest.mark.parametrize(("cell", "decimal"), [(".", ","), (",", ".")])
def test_a_columns_own_decimals_outweigh_the_declared_mark(load, cells, cell, decimal):
    content = f"x;y\n1{cell}234;0\n0{cell}5;1\n"
    assert cells(load(content, decimal=decimal), "x") == [1.234, 0.5]


def test_a_name_that_is_not_found_points_to_a_guessed_encoding(refusal):
    assert "set `encoding`" in refusal("x,mężczyzna\n1,0\n".encode("cp852"), target="mężczyzna")


def test_a_workbooks_numbers_do_not_show_what_a_typed_comma_means(load, refusal, cells, tmp_path):
    workbook(tmp_path / "t.xlsx", data=[["z", "x", "y"], [0.5, "1,234", 0], [1.125, 2, 1]])
    assert '"1,234" may have a decimal mark' in refusal(tmp_path / "t.xlsx")
    table = load(tmp_path / "t.xlsx", decimal=",", sheet="1")
    assert table.values.tolist() == [[0.5, 1.234], [1.125, 2]]


def archive(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in files.items():
            file.writestr(name, content)
    return path


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_a_compressed_table_equals_the_plain_one(load, packer):
    assert_clean(load(packer.compress(CLEAN.encode())))


def test_an_archive_of_one_table_is_read_and_leaves_no_file(load, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir=tmp_path))
    book = workbook(tmp_path / "t.xlsx", data=[FRAME.columns, *FRAME.rows()]).read_bytes()
    pyreadstat.write_dta(FRAME.to_pandas(), tmp_path / "t.dta")
    extras = {"study/": "", "__MACOSX/._t.csv": "x", "README.txt": "x", "codebook.pdf": "x"}
    tables = {"study/t.csv": CLEAN, "t.xlsx": book, "t.dta": (tmp_path / "t.dta").read_bytes()}
    for name, content in tables.items():
        assert_clean(load(archive(tmp_path / "t.zip", {**extras, name: content})))
    assert not list((tmp_path / tempfile.tempdir).iterdir())


def test_an_archive_of_two_tables_names_them(refusal, tmp_path):
    path = archive(tmp_path / "t.zip", {"a.csv": CLEAN, "b.csv": CLEAN})
    assert 'holds 2 files ("a.csv", "b.csv"). Unpack it' in refusal(path)


def test_unpacking_stops_at_the_limit(refusal, tmp_path, monkeypatch):
    monkeypatch.setattr(packed, "MAX_UNPACKED_BYTES", 2_000_000)
    large = CLEAN.encode() * 100_000
    cut_short = gzip.compress(large, 1)[:-100]  # Reading to the end would give another error.
    for content in (cut_short, archive(tmp_path / "t.zip", {"t.csv": large})):
        assert "the unpacked text file is over the limit of 2 MB" in refusal(content)
    assert "further archives" in refusal(gzip.compress(gzip.compress(gzip.compress(b"y\n1"))))


def test_only_a_locked_file_gets_advice_about_passwords(refusal, tmp_path):
    whole = archive(tmp_path / "t.zip", {"t.csv": CLEAN}).read_bytes()
    for damaged in (whole[:-30], gzip.compress(CLEAN.encode())[:-9], b"$FL2 x", b"RDX3\nX\n"):
        assert "cannot be read" in refusal(damaged)
        assert "password" not in refusal(damaged).partition("table.csv")[2]
    locked = bytearray(whole)
    locked[whole.index(b"PK\x01\x02") + 8] |= 1  # The flag of encryption.
    assert "locked with a password" in refusal(bytes(locked))


@pytest.mark.parametrize("separator", " \t,")
@pytest.mark.parametrize("names", [("1", "2", "5", "9"), ("d", "c", "b", "a")])
def test_r_row_names_do_not_shift_the_columns(load, separator, names):
    header = separator.join(f'"{name}"' for name in FRAME.columns)
    rows = [f'"{name}",{row}' for name, row in zip(names, ROWS.splitlines(), strict=True)]
    content = "\n".join([header, *(row.replace(",", separator) for row in rows)])
    assert_clean(load(content, drop="column1"))
    if separator != ",":
        assert_clean(load(content.replace('"', ""), drop="column1"))


@pytest.mark.parametrize("last", [",,,{y}", "{age},,,{y}", "{mean:.1f},,,{y}"])
def test_an_unlabelled_sum_row_is_skipped_and_named(load, cohort, found, last):
    sums = {"y": sum(cohort["y"]), "age": sum(cohort["age"]), "mean": np.mean(cohort["age"])}
    table = load(pl.DataFrame(cohort).write_csv() + last.format(**sums))
    assert len(table.outcome) == 120
    assert "Skipped row 122" in found(table, "layout")[None]


def test_a_last_patient_with_few_values_is_no_sum_row(load):
    assert len(load("x,y\n" + "3,0\n4,0\n" * 9 + "5,1\n,1\n").outcome.y) == 20


def test_arff_names_may_hold_type_words_quotes_and_tabs(load, cells, tmp_path):
    (tmp_path / "t.arff").write_text(
        "@relation\tt\n% @attribute note string\n@attribute 'visit date x' numeric\n"
        '\t@ATTRIBUTE\t"an integer n"\tINTEGER % a count\n'
        "@attribute 'Crohn\\'s' {'not seen' , 'seen'}\n@attribute y{0,1}\n"
        "@data\n1.5,2.5,'not seen',0\n?,3,seen,1\n4,7,seen,1\n"
    )
    table = load(tmp_path / "t.arff")
    assert cells(table, "visit date x") == [1.5, None, 4]
    assert cells(table, "an integer n") == [2.5, 3, 7]
    assert cells(table, "Crohn's") == ["not seen", "seen", "seen"]


@pytest.mark.parametrize("from_1904", [False, True])
def test_excel_durations_are_days_and_old_dates_stay_dates(load, cells, tmp_path, from_1904):
    days = [0.0625, 1.5, 60.25, 400]
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"date_1904": from_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["stay", "surgery", "born", "y"])
        sheet.write_column(1, 0, days, book.add_format({"num_format": "[h]:mm"}))
        sheet.write_column(1, 1, [0.125, 0.25, "NA", 0.5], book.add_format({"num_format": "h:mm"}))
        sheet.write_column(1, 2, [900, 9e3, 2e4, 3e4], book.add_format({"num_format": "d/m/yyyy"}))
        sheet.write_column(1, 3, [0, 1, 1, 0])
    table = load(tmp_path / "t.xlsx")
    assert cells(table, "stay") == days
    assert cells(table, "surgery") == [0.125, 0.25, None, 0.5]
    assert table.left_out == {"born": "a date"}


def test_an_opendocument_sheet_is_read_with_its_durations(load, cells, tmp_path):
    def row(*cells):
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    def cell(kind, attribute, value):
        return f'<table:table-cell office:value-type="{kind}" office:{attribute}="{value}"/>'

    rows = [row(*(cell("string", "string-value", name) for name in ("stay", "y")))]
    for at, span in enumerate(["PT01H30M00S", "PT36H00M00S", "PT06H00M00S"]):
        rows.append(row(cell("time", "time-value", span), cell("float", "value", at % 2)))
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="s">{"".join(rows)}</table:table>',
    }
    assert cells(load(archive(tmp_path / "t.ods", files)), "stay") == [0.0625, 1.5, 0.25]


GENES = "gene,S1,S2,S3,S4\ny,ALL,AML,AML,ALL\nTP53,0.5,1.5,,2.5\nMYC,3.25,2,1,7\n"


def test_genes_in_rows_are_read_with_the_key_that_the_error_suggests(load, refusal, cells):
    assert '"y" is a row, not a column' in refusal(GENES)
    assert "transpose = true" in refusal(GENES)
    without_samples = GENES.split("\n", 1)[1]
    for content, drop in [(GENES, ["gene"]), (without_samples, [])]:
        table = load(content, transpose=True, positive="AML", drop=drop)
        assert table.outcome.y.tolist() == [0, 1, 1, 0]
        assert cells(table, "TP53") == [0.5, 1.5, None, 2.5]
        assert cells(table, "MYC") == [3.25, 2, 1, 7]


@pytest.mark.parametrize("content", ["gene,S9\nMYC,4\nTP53,5\n", "TP53,MYC\n5,4\n"])
def test_new_patients_of_a_transposed_study_may_come_either_way(load, tmp_path, content):
    reading = load(GENES, transpose=True, positive="AML", drop="gene").reading
    (tmp_path / "new.csv").write_text(content)
    cells = read_cells(tmp_path / "new.csv", reading, ["TP53", "MYC"])
    assert [cells.take(name).to_list() for name in ("TP53", "MYC")] == [["5"], ["4"]]


def test_repeated_names_are_told_apart_by_the_headings_above_them(load, found):
    table = load(",Visit 1,,Visit 2,\ny,HR,BMI,HR,BMI\n0,60,20,61,21\n1,70,25,71,26\n")
    said = 'Under "Visit 1": "HR", "BMI". Under "Visit 2": "HR_4", "BMI_5".'
    assert said in [finding.message for finding in table.findings]


@pytest.mark.parametrize("name", ["PAR1", "BZh9", "SQLi"])
def test_a_first_column_named_like_a_signature_is_text(load, name):
    assert load(CLEAN.replace("age", name)).values.tolist() == VALUES


@pytest.mark.parametrize(
    "above",
    [
        "#Age,Dose,Town,Died\n#In years.,Daily.,Of birth.,Or not.\n#NUMBER,NUMBER,STRING,STRING\n"
        "#1,1,1,1\n",
        "# Age, Dose, Town, Died\n",
        "# A comment\n# Another\n",
    ],
)
def test_lines_that_start_with_a_hash_are_skipped_above_the_header(load, above):
    assert_clean(load(above + CLEAN))
    assert_clean(load((above + CLEAN).replace(",", "\t")))


@pytest.mark.parametrize("rows", ["a,3,0\nb,4,1\nc,5,1\n", "a,low,no\nb,high,yes\nc,low,yes\n"])
def test_a_header_may_start_with_a_hash_itself(load, rows):
    assert len(load("#code,x,y\n" + rows).outcome) == 3


def test_the_further_header_rows_of_a_tcga_file_are_skipped(load):
    further = "years,amount,place,status\nCDE_ID:2006657,CDE_ID:,CDE_ID:3203072,CDE_ID:5\n"
    assert_clean(load(f"{HEADER}\n{further}{ROWS}"))


def test_a_keel_file_is_read_as_arff(load, cells, tmp_path):
    (tmp_path / "t.dat").write_text(
        "@relation t\n@attribute age integer[47,70]\n@attribute dose real [0.25, 12.75]\n"
        "@attribute Sex {M, F}\n@attribute y {positive, negative}\n@inputs age, dose, Sex\n"
        "@outputs y\n@data\n61, 1.5, M, positive\n47, <null>, F, negative\n?, 3.5, F, negative\n"
    )
    table = load(tmp_path / "t.dat")
    assert (cells(table, "age"), cells(table, "dose")) == ([61, 47, None], [1.5, None, 3.5])
    assert (cells(table, "Sex"), table.outcome.y.tolist()) == (["M", "F", "F"], [1, 0, 0])


def test_a_damaged_xls_file_gives_one_message_and_no_rust_panic(refusal, capfd):
    # The header of a compound file, whose allocation table lies past the end of the file.
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(16)
    header += struct.pack(
        "<5H6x9I", 62, 3, 65534, 9, 6, 0, 1, 9, 0, 4096, 2**32 - 2, 0, 2**32 - 2, 0
    )
    content = (header + struct.pack("<I", 8)).ljust(512, b"\xff") + bytes(3900)
    assert "this workbook is damaged" in refusal(content)
    assert capfd.readouterr().err == ""


def test_new_data_may_lack_the_training_sheet_but_not_one_that_the_user_names(load, tmp_path):
    data = [FRAME.columns, *FRAME.rows()]
    table = load(workbook(tmp_path / "t.xlsx", Train=data), sheet="Train")
    columns = Columns.of(table.features, table.reading, table.values)
    new = workbook(tmp_path / "new.xlsx", March=data, April=data[:2])
    assert len(columns.read(new).values) == 4
    assert len(columns.read(new, sheet="April").values) == 1
    with pytest.raises(BenchError, match=r'no sheet "Apirl". Did you mean "April"'):
        columns.read(new, sheet="Apirl")
