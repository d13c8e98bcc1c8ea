import datetime
import gzip
import struct

import pandas as pd
import pytest
import rdata

from bench.data.files import kinds
from bench.data.files.formats import read_cells
from bench.data.table import Reading

FRAME = pd.DataFrame(
    {
        "dose": [0.1, None, 1e-9, 4.5],
        "count": pd.array([1, 2, None, 7], "Int32"),
        "smoker": pd.array([True, None, False, True], "boolean"),
        "stage": pd.Categorical(["2", None, "10", "2"], pd.Index(["10", "2"], object)),
        "town": pd.array(["Zürich", "Bern", None, "Bern"], pd.StringDtype("python")),
        "y": [1.0, 0.0, 0.0, 1.0],
    }
)


def vector(values, **attributes):
    """Serialise a list, of numbers, texts or vectors, as R does."""
    kind = {float: 14, str: 16, bytes: 19}[type(values[0])]
    pack = {
        14: lambda number: struct.pack(">d", number),
        16: lambda text: struct.pack(">ii", 0x8009, len(text)) + text.encode(),
        19: bytes,
    }
    flags = kind | ("class" in attributes) << 8 | bool(attributes) << 9
    data = struct.pack(">ii", flags, len(values)) + b"".join(map(pack[kind], values))
    for name, value in attributes.items():
        data += struct.pack(">ii", 0x402, 1) + pack[16](name) + value
    return data + (struct.pack(">i", 254) if attributes else b"")


def classed(values, name, **attributes):
    return vector(values, **attributes, **{"class": vector(name.split())})


def rds(path, content):
    path.write_bytes(gzip.compress(b"X\n" + struct.pack(">iii", 2, 0x40000, 0x20300) + content))
    return path


@pytest.mark.parametrize("compression", ["gzip", "bzip2", "xz", None])
def test_an_r_file_keeps_values_gaps_and_factors(load, cells, tmp_path, compression):
    rdata.write_rds(tmp_path / "t.rds", FRAME, compression=compression)
    table = load(tmp_path / "t.rds")
    assert cells(table, "dose") == [0.1, None, 1e-9, 4.5]
    assert cells(table, "count") == [1, 2, None, 7]
    assert cells(table, "smoker") == [1, None, 0, 1]
    assert cells(table, "stage") == ["2", None, "10", "2"]
    assert cells(table, "town") == ["Zürich", "Bern", None, "Bern"]


def test_the_data_frame_with_the_target_is_read_unless_one_is_named(load, refusal, tmp_path):
    objects = {"notes": FRAME.drop(columns="y"), "n": 3, "all": FRAME, "pilot": FRAME[:2]}
    rdata.write_rda(tmp_path / "t.RData", objects)
    assert len(load(tmp_path / "t.RData").outcome.y) == 4
    assert len(load(tmp_path / "t.RData", sheet="pilot").outcome.y) == 2
    rdata.write_rds(tmp_path / "t.rds", [1, 2])
    assert "holds no data frame" in refusal(tmp_path / "t.rds")


def test_dates_durations_and_labels_keep_their_meaning(tmp_path):
    columns = {
        "day": classed([1.0, float("nan")], "Date"),
        "time": classed([90.0, 0.0], "POSIXct POSIXt"),
        "stay": classed([36.0, 6.0], "difftime", units=vector(["hours"])),
        "sex": classed(
            [1.0, 9.0],
            "haven_labelled_spss haven_labelled vctrs_vctr double",
            labels=vector([1.0, 2.0], names=vector(["male", "female"])),
            na_values=vector([9.0]),
        ),
    }
    tibble = classed([*columns.values()], "tbl_df tbl data.frame", names=vector([*columns]))
    cells = read_cells(rds(tmp_path / "t.rds", tibble), Reading())
    assert cells.take("day").to_list() == [datetime.datetime(1970, 1, 2), None]
    assert cells.take("time")[0] == datetime.datetime(1970, 1, 1, 0, 1, 30)
    assert cells.take("stay").to_list() == [1.5, 0.25]
    assert cells.take("sex").to_list() == [1, None]
    assert cells.value_labels == {"sex": {1: "male", 2: "female"}}


def test_an_r_file_past_a_limit_is_refused(refusal, tmp_path, monkeypatch):
    name = struct.pack(">iiii", 2, 1, 0x40009, 14) + b"compact_intseq" + struct.pack(">i", 254)
    sequence = struct.pack(">i", 238) + name + vector([3e7, 1.0, 1.0]) + struct.pack(">i", 254)
    assert "such as 1:n, are over the limit" in refusal(rds(tmp_path / "t.rds", sequence))
    monkeypatch.setitem(kinds._MAX_BYTES_BY_KIND, "R file", 1_000_000)
    assert "unpacked R file is over the limit" in refusal(rds(tmp_path / "t.rds", bytes(2**21)))


def test_a_file_that_only_r_can_read_gets_its_cause_and_the_advice_to_save_the_table(
    refusal, tmp_path
):
    table = classed([vector([0.0, 1.0])], "data.frame", names=vector(["y"]))
    # A function with no attributes: the global environment, no arguments, and the body 1.
    function = struct.pack(">iii", 0x403, 253, 254) + vector([1.0])
    message = refusal(rds(tmp_path / "t.rds", vector([table, function], names=vector(["d", "f"]))))
    assert "such as a function" in message and "saveRDS" in message and "damaged" not in message
    assert "it is damaged" in refusal(rds(tmp_path / "t.rds", table[:-30]))


@pytest.mark.parametrize(("zone", "hour"), [("Europe/London", 0), ("", 23), ("No/Such", 23)])
def test_a_time_is_read_in_the_zone_that_it_names(load, cells, tmp_path, zone, hour):
    summer_midnight = datetime.datetime(2020, 5, 31, 23, tzinfo=datetime.UTC).timestamp()
    times = [summer_midnight, summer_midnight - 3600 * 12]
    columns = [classed(times, "POSIXct POSIXt", tzone=vector([zone])), vector([0.0, 1.0])]
    path = rds(tmp_path / "t.rds", classed(columns, "data.frame", names=vector(["seen", "y"])))
    assert cells(load(path, derive={"hour": "hour(seen)"}), "hour")[0] == hour
