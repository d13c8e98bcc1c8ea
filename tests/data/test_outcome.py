"""Reading a time to event, a measurement and sampling weights."""

import hashlib

import numpy as np
import polars as pl
import pytest

ROWS = 300
TIMED = {"follow_up": "days", "horizon": 365}
MEASURED = {"outcome": "continuous"}


@pytest.fixture
def external(tmp_path):
    def external(columns):
        pl.DataFrame(columns).write_csv(path := tmp_path / "other.csv")
        return str(path)

    return external


def with_cell(values, cell, rows=(3,)):
    return [cell if at in rows else value for at, value in enumerate(values)]


def test_follow_up_and_status_are_the_outcome_and_no_features(load, timed, external):
    timed["days"][:5], timed["y"][:5] = 0, 1  # Events at time 0, and ties.
    table = load(timed, **TIMED, external=external(timed))
    assert table.outcome.y.tolist() == np.column_stack([timed["days"], timed["y"]]).tolist() * 2
    assert [feature.name for feature in table.features] == ["age", "marker"]
    assert (table.follow_up, table.left_out) == ("days", {"days": "the follow-up column"})


@pytest.mark.parametrize(
    ("labels", "keys", "statuses"),
    [
        (["no", "yes"], {}, [0, 1]),
        (["Dead", "Alive"], {}, [1, 0]),
        (["0:LIVING", "1:DECEASED"], {}, [0, 1]),
        ([1, 2], {"positive": 2}, [0, 1]),
        ([1, 2], {"censored": 2}, [1, 0]),
        ([0, 1], {"positive": 0}, [1, 0]),
        ([1], {}, [1]),
        ([0, 1, 2], {"positive": 2}, [0, 2, 1]),
        (["a", "b"], {"positive": "b", "censored": []}, [2, 1]),
        (["censor", "rec", "other", "died"], {"positive": "rec"}, [0, 1, 2, 2]),
        (["lost", "well", "ill"], {"censored": ["lost", "well"]}, [0, 0, 1]),
    ],
)
def test_a_status_means_what_its_words_or_the_suite_say(load, timed, labels, keys, statuses):
    table = load({**timed, "y": np.resize(labels, ROWS)}, **TIMED, **keys)
    assert table.outcome.status.tolist() == np.resize(statuses, ROWS).tolist()


@pytest.mark.parametrize(
    ("name", "labels", "keys", "said"),
    [
        ("y", [1, 2], {}, "positive: "),
        ("CNSR", [0, 1], {}, "positive: "),
        ("alive", ["no", "yes"], {}, "positive: "),
        ("y", [1, 2, 3], {"positive": 1}, "censored: "),
        ("y", [0, 1, 2], {}, "compete"),
        ("y", [0], {}, "no one has the event"),
        ("y", [0, 1], {"positive": 1, "censored": 1}, "cannot be censored"),
        ("y", [0, 1], {"censored": "lost"}, 'no class "lost"'),
        ("y", [0, 1, 9], {"positive": 1}, "code for a missing value"),
    ],
)
def test_an_unclear_status_is_refused(refusal, timed, name, labels, keys, said):
    del timed["y"]
    assert said in refusal({**timed, name: np.resize(labels, ROWS)}, target=name, **TIMED, **keys)


@pytest.mark.parametrize(
    ("cell", "rows", "said"),
    [
        (-2, [3], "negative in 1 row, first in row 5"),
        ("", [3], "empty in 1 row, first in row 5"),
        ("soon", [3], '"soon" is not a number'),
        (">900", [3], "only a bound"),
        (9999, range(8), "code for a missing value"),
        ("2020-03-04", range(ROWS), "date_diff"),
        ("long", range(ROWS), "holds text"),
        (1, range(ROWS), "only 0 or 1"),
    ],
)
def test_a_bad_follow_up_is_refused(refusal, timed, cell, rows, said):
    assert said in refusal({**timed, "days": with_cell(timed["days"], cell, rows)}, **TIMED)


def test_follow_up_between_two_dates_leaves_both_out(load, timed):
    start = np.datetime64("2015-01-01") + np.arange(ROWS)
    columns = {**timed, "start": start, "end": start + timed.pop("days").astype(int)}
    del columns["days"]
    table = load(columns, **TIMED, derive={"days": """date_diff('day', "start", "end")"""})
    assert table.outcome.follow_up.tolist() == (columns["end"] - start).astype(int).tolist()
    assert [feature.name for feature in table.features] == ["age", "marker"]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"follow_up": "days"}, "supports, set horizon = 730"),
        (TIMED | {"horizon": 0}, "greater than 0"),
        (TIMED | {"horizon": "1 year"}, "needs a number"),
        (TIMED | {"horizon": [365, 365.0]}, "twice"),
        (TIMED | {"horizon": [365, 5000]}, "before the horizon of 5000"),
        (TIMED | {"horizon": 0.5}, "no one has the event"),
        (TIMED | {"target": "days", "follow_up": "y"}, "To swap the two"),
        (TIMED | {"time": "days"}, "is the follow-up"),
        (TIMED | {"expected_auc": 0.8}, "is for classes"),
        (TIMED | MEASURED, "is for a time to event"),
        (MEASURED | {"positive": 0}, "is for classes"),
        (MEASURED | {"resample_before_split": "smote"}, "is for classes"),
        ({"horizon": 365}, 'needs "follow_up"'),
        ({"outcome": "survival"}, '"follow_up" and "horizon"'),
        ({"weight": "age", "resample_before_split": "smote"}, "synthetic rows"),
        ({"target": "days"}, 'outcome = "continuous"'),
        ({"target": "days"} | MEASURED | {"labels": {"agee": "Age"}}, 'Did you mean "age"'),
    ],
)
def test_keys_that_do_not_suit_the_data_are_refused(refusal, timed, keys, said):
    assert said in refusal(timed, **keys)


@pytest.mark.parametrize(
    ("factor", "said"),
    [(1 / 365, "in the external file, follow-up ends"), (7, "7 times longer"), (900, "one unit")],
)
def test_an_external_file_in_another_unit_is_refused(refusal, timed, external, factor, said):
    other = external({**timed, "days": timed["days"] * factor})
    assert said in refusal(timed, **TIMED, external=other)


def test_an_external_file_may_be_followed_far_longer(load, timed, external):
    longer = np.where(timed["y"], timed["days"], timed["days"] * 9)
    assert load(timed, **TIMED, external=external({**timed, "days": longer})).external.sum() == ROWS


def test_an_external_file_needs_its_follow_up(refusal, timed, external):
    other = {**timed, "days": with_cell(timed["days"].astype(str), "soon")}
    assert "is not a number in 1 row" in refusal(timed, **TIMED, external=external(other))
    del other["days"]
    assert 'no column "days"' in refusal(timed, **TIMED, external=external(other))


@pytest.mark.parametrize(("form", "unit"), [("{} mmHg", "mmHg"), ("${}", "$"), ("{} €", "€")])
def test_a_measurement_keeps_its_values_and_its_unit(load, measured, external, form, unit):
    columns = {**measured, "y": with_cell(map(form.format, measured["y"]), "")}
    table = load(columns, **MEASURED, external=external(columns))
    assert table.outcome.y.tolist() == np.delete(measured["y"], 3).tolist() * 2
    assert table.labels == {"y": f"y, {unit}"}
    assert not any(each.levels for each in table.reading.columns)  # A model file holds these.


@pytest.mark.parametrize(
    ("cell", "rows", "said"),
    [
        ("high", [3], '"high" is not a number'),
        ("high", range(ROWS), "For classes"),
        ("<90", [3], "only a bound"),
        (999, range(8), "code for a missing value"),
        (0, range(8), "code for a missing value"),
        (120, range(ROWS), "only one value"),
    ],
)
def test_a_bad_measurement_is_refused(refusal, load, measured, cell, rows, said):
    columns = {**measured, "y": with_cell(measured["y"], cell, rows)}
    assert said in refusal(columns, **MEASURED)
    if "`keep`" in refusal(columns, **MEASURED):
        assert load(columns, **MEASURED, keep="y").outcome.y[3] == float(str(cell).strip("<"))


def test_a_measurement_in_another_unit_is_refused(refusal, measured, external):
    other = external({**measured, "y": measured["y"] / 7.5})
    assert "another unit" in refusal(measured, **MEASURED, external=other)


def test_weights_go_with_their_rows(load, cohort, external, found):
    weights = np.arange(120) + 0.5
    table = load({**cohort, "w": weights}, weight="w", where="age > 40", external=external(cohort))
    kept = weights[np.greater(cohort["age"], 40)]
    assert table.outcome.weights.tolist() == [*kept, *np.ones(len(kept))]
    assert table.left_out == {"w": "the weight column"}
    assert "weigh the same" in found(table, "weight")[None]


@pytest.mark.parametrize(
    ("cell", "said"), [("", "empty"), (0, "0 or negative"), (-1, "0 or"), ("x", "not a number")]
)
def test_a_bad_weight_is_refused(refusal, cohort, cell, said):
    assert said in refusal({**cohort, "w": with_cell(np.arange(120) + 0.5, cell)}, weight="w")


def test_labels_come_from_the_suite_or_else_the_file(load):
    rows = "".join(f"{50 + at},{at % 7}.5,{at % 5}.1,{at % 2}\n" for at in range(30))
    table = load(
        f"Hb,dose,k,y\ng/l,(mg),mmol/l,\n{rows}",
        labels={"hb": "Haemoglobin"},
        derive={"k": "2 * k"},
    )
    assert table.labels == {"Hb": "Haemoglobin", "dose": "dose, mg"}


def test_the_warehouse_counts_each_files_rows(study, timed, external, tmp_path):
    frame = pl.DataFrame({**timed, "y": with_cell(timed["y"].tolist(), None, range(4))})
    frame = frame.with_columns(age=pl.Series([50] * 280 + [10] * 20), w=pl.col("marker").abs())
    other = external(pl.concat([frame[:100], frame[50:53]]).to_dict())
    keys = {"external": other, "where": "age > 18", "duplicates": "drop", "weight": "w"}
    keys |= {"credit": "A registry.", "labels": {"age": "Age, years", "days": "Days since surgery"}}
    study.run(frame, dataset=TIMED | keys, matrix={"model": "cox"})
    files = [tmp_path / "table.csv", tmp_path / "other.csv"]
    own, sha256 = (hashlib.sha256(file.read_bytes()).hexdigest() for file in files)
    assert study.view("participants").sort("external")[:, 5:].rows() == [
        (False, "table.csv", own, 300, 20, 4, 0, 276),
        (True, "other.csv", sha256, 103, 0, 4, 3, 96),
    ]
    stored = study.view("datasets").row(0, named=True)
    expected = {"from_file": True, "external_source": "other.csv", "credit": "A registry."}
    expected |= {"follow_up_label": "Days since surgery", "weight_column": "w", "n_rows": 372}
    assert stored.items() >= expected.items()
    assert study.view("features").sort("position")["label"].to_list() == ["Age, years", None]


def test_a_table_that_is_no_file_has_no_sha256(load, cohort):
    assert load(pl.DataFrame(cohort)).participants[0].sha256 is None
