"""Reading a portable model's file: stored ones, and damaged, edited or hostile ones."""

import json
import re
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pydantic import BaseModel

import bench
from bench.portable import about, schema, terms, text

STORED = Path(__file__).parents[1] / "export/portable/format_1"
NEW = STORED / "new.csv"
MODELS = {
    name: json.loads((STORED / f"{name}.json").read_bytes()) for name in ("cox", "vote", "trees")
}
MODEL_USED = ("about", "procedure", "members", 0, "steps", "model", "use")
TREE = ("members", 0, "scores", 0, "trees", 0)


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "model.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return bench.load_model(path)

    return load


def edited(name, place, value, resign=True):
    """Return a stored model with one value replaced, and by default a checksum that suits."""
    data = deepcopy(MODELS[name])
    reduce(getitem, place[:-1], data)[place[-1]] = value
    if resign:
        del data["sha256"]
        data["sha256"] = text.checksum(data)
    return data


@pytest.mark.parametrize("name", MODELS)
def test_a_file_of_format_1_predicts_as_when_it_was_written(name):
    expected = pl.read_csv(STORED / f"{name}.csv")
    given = bench.load_model(STORED / f"{name}.json").predict_table(NEW).predictions
    assert_frame_equal(given.select(expected.columns), expected, rel_tol=0, abs_tol=1e-9)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"),
        lambda content: content.decode().encode("utf-16"),
        lambda content: json.dumps(json.loads(content), sort_keys=True, indent=8).encode(),
        lambda content: re.sub(rb"(?<=\d)\.0(?=[,\]}\n])", b"", content),
    ],
    ids=["windows", "utf-16", "sorted keys", "whole numbers"],
)
def test_a_file_that_another_program_saved_is_the_same_model(load, rewrite):
    content = (STORED / "cox.json").read_bytes()
    assert rewrite(content) != content
    assert load(rewrite(content)).identity == load(content).identity


def test_the_identity_follows_the_predictions_and_not_the_description(load):
    identity = load(MODELS["cox"]).identity
    assert load(edited("cox", ("about", "history", 0, "date"), "2040-01-01")).identity == identity
    assert load(edited("cox", ("members", 0, "scores", 0, "intercept"), 1.0)).identity != identity


def test_an_edited_coefficient_is_refused(load):
    data = edited("cox", ("members", 0, "scores", 0, "coefficients", "age"), 0.5, resign=False)
    with pytest.raises(bench.BenchError, match=r"model.json: damaged or edited: .* checksum"):
        load(data)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not JSON at line 1"),
        ((STORED / "cox.json").read_bytes()[:3000], "not JSON at line"),
        (b"\x80\x05bench.export.model", "not JSON"),
        (b"[1, 2]", 'not a model that "bench export" wrote'),
        (b'{"patients": 10}', 'not a model that "bench export" wrote'),
        (b'{"a":' * 100_000, "nested too deeply"),
        (b'{"format": ' + b"9" * 5000 + b"}", "not JSON"),
        (edited("cox", ("format",), 2) | {"later": 1}, "has format 2.*Upgrade foldbench"),
        (edited("cox", ("format",), "1"), '"format" number'),
    ],
    ids=range(9),
)
def test_a_file_that_is_no_model_of_this_format_is_refused(load, content, message):
    with pytest.raises(bench.BenchError, match=message):
        load(content)


def test_a_file_over_the_limit_is_refused_without_being_parsed(tmp_path):
    with (tmp_path / "large.json").open("wb") as file:
        file.truncate(100 * text.MAX_BYTES)
    with pytest.raises(bench.BenchError, match="over the limit of 50 MB"):
        bench.load_model(tmp_path / "large.json")


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("cox", ("extra",), 1, "extra: unknown key"),
        ("cox", ("reading", "columns", 0, "extra"), 1, "unknown key"),
        ("cox", ("reading", "where"), "true", '"where"'),
        ("cox", ("reading", "encoding"), "none", "unknown encoding"),
        ("cox", ("members", 0, "scores", 0, "intercept"), float("nan"), "finite number"),
        ("cox", ("members", 0, "scores", 0, "coefficients", "height"), 1, 'not in "terms"'),
        ("cox", ("members", 0, "baselines", 1), [0.1], "does not give the outputs"),
        ("cox", ("members", 0, "at", 0), -1, "does not give the outputs"),
        ("cox", ("members", 0, "weight"), 0.5, "sum to 1"),
        ("cox", ("calibration", 0, "maps"), [], "number of maps"),
        ("cox", ("features", 2, "fill"), "X", '"fill" must be a level'),
        ("cox", ("terms", 0, "value"), ["eval", "1"], "unknown operator"),
        ("cox", ("terms", 0, "value"), ["value", "height"], 'no feature "height"'),
        ("cox", ("terms", 0, "value"), reduce(lambda x, _: ["abs", x], range(150), 1), "nested"),
        ("cox", MODEL_USED, "a:B", "built-in"),
        ("cox", MODEL_USED, "catboost", "not a portable model"),
        ("trees", TREE, [[0, 1.0, True, 0, 1], 0.0], "child of one earlier node"),
        ("trees", TREE, [[0, 1.0, True, 1, 1], 0.0, 0.0], "child of one earlier node"),
        ("trees", TREE, [[0, 1.0, True, 1, 9], 0.0, 0.0], "child of one earlier node"),
        ("trees", TREE, [[99, 1.0, True, 1, 2], 0.0, 0.0], 'not in "terms"'),
        ("trees", ("limits", "below"), [], "one length"),
        ("vote", ("reading", "derive", 0, 1), "1); SELECT (1", "one expression"),
    ],
)
def test_an_edit_is_checked_even_with_a_new_checksum(load, name, place, value, message):
    with pytest.raises(bench.BenchError, match=f"damaged or edited: .*{message}"):
        load(edited(name, place, value))


def places_in(data, place=()):
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(min(len(data), 2)):
            yield (*place, key)
            yield from places_in(data[key], (*place, key))


@pytest.mark.parametrize("name", MODELS)
def test_any_edit_gives_predictions_or_a_message(load, name):
    random, places = np.random.default_rng(0), list(places_in(MODELS[name]))
    places = [each for each in places if each[0] not in ("about", "card") or "outcome" in each]
    values = [None, -1, 0, 1e308, 10**400, "x", [], {}, [[]], True]
    for at in random.permutation(len(places))[:60]:
        try:
            model = load(edited(name, places[at], values[random.integers(len(values))]))
            assert len(model.predict_table(NEW).predictions) == 8
        except bench.BenchError as error:
            assert not re.search(r"[a-z]Error", str(error)), places[at]


@pytest.mark.parametrize(
    "sql",
    [
        "(SELECT count(*) > 0 FROM read_csv('{secret}'))",
        "age > 0) FROM read_text('{secret}') WHERE (true",
        "age > 0) FROM cells; COPY (SELECT 1) TO '{copy}'; SELECT (true",
        "age IN (FROM '{secret}')",
        "read_text('{secret}') IS NULL",
        "write_log('x') IS NULL AND age IN (FROM glob('{secret}'))",
    ],
)
def test_an_edited_derive_reaches_no_file(load, tmp_path, sql):
    secret, copy = tmp_path / "secret.csv", tmp_path / "copy.csv"
    secret.write_text("age\n987654\n")
    data = edited("vote", ("reading", "derive", 0, 1), sql.format(secret=secret, copy=copy))
    with pytest.raises(bench.BenchError) as refused:
        load(data).predict_table(NEW)
    assert "987654" not in str(refused.value) and not copy.exists()


def test_the_manual_names_every_key_and_operator():
    page = (Path(bench.__file__).parents[1] / "docs/portable.md").read_text(encoding="utf-8")
    records = [each for module in (about, schema) for each in vars(module).values()]
    records = [each for each in records if isinstance(each, type) and issubclass(each, BaseModel)]
    words = {key for record in records for key in record.model_fields}
    words |= {*terms.OPERATIONS, *schema.Link.__args__}
    assert not {word for word in words if f"`{word}`" not in page and f'["{word}"' not in page}


def nested(template, depth):
    return reduce(lambda inner, _: template.format(inner), range(depth), "age")


@pytest.mark.parametrize(
    "sql",
    [
        "len(range(4000000000)) > 0",
        "length(repeat('x', age::BIGINT * 10000000)) > 0",
        "length(printf('%900000000d', age)) > 0",
        "lower(string_agg(age::TEXT, '') OVER ()) = ''",
        "CASE WHEN age > 0 THEN lpad('', 900000000, 'x') END = ''",
        "sum(age) OVER (ORDER BY repeat('x', 900000000)) > 0",
        nested("replace({}::TEXT, '1', '1111111111')", 10),
        nested("regexp_replace({}::TEXT, '', '1111111111', 'g')", 10),
        nested("{}::TEXT::BLOB::BIT::TEXT", 10),
        nested("nullif({}, 1)", 40),
        nested("CASE /* é */ ({}) WHEN 1 THEN 1 WHEN 2 THEN 2 WHEN 3 THEN 3 END", 30),
        "age" + " + 1" * 20_000,
        nested("1 / ({})", 40),
        f"damerau_levenshtein('{'a' * 20_000}', '{'b' * 20_000}')",
        f"'{'a' * 60}' LIKE '{'%a' * 25}b_'",
        f"'{'a' * 60}' GLOB '*a*a*a' || '{'*a' * 25}b'",
        "NULL::INT[99999][99999] IS NULL",
    ],
    ids=lambda sql: sql[:30],
)
def test_a_derive_that_could_exhaust_the_computer_is_refused_unevaluated(load, sql):
    with pytest.raises(bench.BenchError, match=r"portable model('s limit| cannot have)"):
        load(edited("vote", ("reading", "derive", 0, 1), sql))


def test_text_cannot_double_from_one_derived_column_to_the_next(load):
    steps = [[f"x{k + 1}", f"x{k} || x{k}"] for k in range(40)]
    with pytest.raises(bench.BenchError, match=r"derive\.x12: it could compute over 50,000"):
        load(edited("vote", ("reading", "derive"), steps))


@pytest.mark.parametrize(
    "sql",
    [
        "141 * pow(least(age / 0.9, 1), -0.411) * greatest(age, 1) ^ -1.209 * 0.993 ** age",
        "date_diff('day', strptime(age::TEXT, '%Y%m%d'), DATE '2020-01-01' + INTERVAL 3 DAY)",
        "CASE lower(trim(age)) WHEN 'a' THEN 1 ELSE CASE WHEN age LIKE 'b%' THEN 2 END END",
        "split_part(replace(regexp_replace(age, '_[0-9]+$', ''), ',', '.'), '/', 1)::DOUBLE",
        "age NOT ILIKE '%type%2%diabetes%' AND age" + " / age" * 30 + " > 1",
        "age - lag(age) OVER (PARTITION BY sex ORDER BY age) BETWEEN 1 AND nullif(age, 0)",
        "coalesce(round(age % 7 // 2), ifnull(extract(year FROM age), if(age IN (1, 2), 1, 0)))",
    ],
)
def test_the_usual_kinds_of_derive_are_within_the_limits(load, sql):
    model = load(edited("vote", ("reading", "derive", 0, 1), sql))
    assert model.document.reading.derive[0][1] == sql
