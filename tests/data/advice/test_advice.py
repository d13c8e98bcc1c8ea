"""Following the advice of any stop gives the right answer."""

import ast
import re
import tomllib
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.data.errors import DataError
from bench.data.fixes import Fix, to_toml
from bench.data.load import build_table
from bench.plan.plan import plan_suite
from bench.suite.dataset import Dataset
from bench.suite.load import load_suite
from bench.suite.schema import Design
from tests.data.advice.cases import CASES
from tests.data.advice.plan_cases import PLAN_CASES

SOURCE = Path(bench.__file__).parent
MAX_ATTEMPTS = 5


def save(content, path):
    path.write_text(content if isinstance(content, str) else content.write_csv(), "utf-8")
    return path.name


def write_suite(folder, keys):
    lines = [f"{key} = {to_toml(value)}" for key, value in keys.items()]
    text = "\n".join(['matrix = { model = "decision_tree" }', "[datasets.d]", *lines])
    (folder / "suite.toml").write_text(text, "utf-8")
    return load_suite(folder / "suite.toml")


def follow_advice(name, case, folder):
    """Take the named fix where it is offered, and the safe one elsewhere, until none is left."""
    keys = {"path": save(case.file, folder / "cohort.csv"), "target": "died", **case.keys}
    if case.external is not None:
        keys["external"] = save(case.external, folder / "external.csv")
    taken = []
    for _ in range(MAX_ATTEMPTS):
        try:
            table = build_table(suite := write_suite(folder, keys), "d")
        except DataError as error:
            fix = next((fix for fix in error.fixes if fix.name == name), error.safe_fix)
            assert fix, f"The advice ends at: {error}"
            assert str(fix) in str(error)
            taken.append(fix)
            keys = fix.applied_to(keys)
        else:
            assert plan_suite(suite, lambda key, compute, *rest: compute()).boards
            return table, taken
    pytest.fail(f"The advice goes round in circles: {list(map(str, taken))}")


def is_same(feature, values, expected):
    if feature.levels:
        return [feature.levels[int(code)] for code in values] == expected.tolist()
    return expected.dtype.kind != "U" and np.allclose(values, expected, equal_nan=True)


def partition(groups):
    return {frozenset(np.flatnonzero(groups == group)) for group in set(groups)}


@pytest.mark.parametrize(
    ("name", "position"), [(name, at) for name, own in CASES.items() for at in range(len(own))]
)
def test_following_the_advice_gives_the_known_answer(name, position, tmp_path):
    case = CASES[name][position]
    table, taken = follow_advice(name, case, tmp_path)
    (fix,) = [fix for fix in taken if fix.name == name]
    assert case.is_safe in (None, fix.is_safe)

    np.testing.assert_allclose(table.outcome.y, case.outcome[case.rows])
    assert len(table.features) == len(case.features), table.features
    for expected in case.features:
        columns = zip(table.features, table.values.T, strict=True)
        assert any(is_same(feature, values, expected[case.rows]) for feature, values in columns)
    if case.weights is None:
        assert table.outcome.weights is None
    else:
        np.testing.assert_allclose(table.outcome.weights, case.weights[case.rows])
    alone = np.arange(len(case.rows))
    groups = alone if table.declared_groups is None else table.declared_groups
    assert partition(groups) == partition(alone if case.groups is None else case.groups)


def nodes_under(folder):
    for path in sorted(folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            yield path, node


def test_every_fix_has_its_own_name_and_a_case():
    names = [
        ast.literal_eval(node.args[0])
        for _, node in nodes_under(SOURCE)
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "Fix"
    ]
    assert sorted(names) == sorted([*CASES, *PLAN_CASES])


def test_no_stop_spells_out_a_fix_in_its_own_words():
    """Such advice would have no case. Give it as a `Fix`."""
    keys = "|".join([*Dataset.model_fields, *Design.model_fields])
    setting = re.compile(rf"\b({keys}) = |\b[Ss]et \w+ = |\b(Lower|Raise) `")
    spelled_out = [
        f"{path.name}:{node.lineno}: {node.value}"
        for path, function in chain(nodes_under(SOURCE / "data"), nodes_under(SOURCE / "plan"))
        if isinstance(function, ast.FunctionDef)
        and re.search(r"DataError\(|error\(", ast.unparse(function))
        for node in ast.walk(function)
        if isinstance(node, ast.Constant) and setting.search(str(node.value))
    ]
    assert not spelled_out


@pytest.mark.parametrize(
    "text", ['"a b" > 0', "'x'", """"a" = 'x' OR 1""", """"a" = 'it''s'""", 'a\\"\n\x7f', "é"]
)
def test_a_printed_fix_is_toml_that_holds_its_values(text):
    changes = {"derive": {text: text}}
    printed = str(Fix("", "To test", changes)).removeprefix("To test, set ").removesuffix(".")
    assert tomllib.loads(printed) == changes


def test_a_fix_adds_to_lists_and_tables_and_replaces_or_removes_other_values():
    keys = {"drop": ["a"], "missing": {"x": [9]}, "group": "g", "outcome": "continuous"}
    changes = {"drop": ["a", "b"], "missing": {"x": [8], "y": [7]}, "group": "h", "outcome": None}
    fixed = {"drop": ["a", "b"], "missing": {"x": [9, 8], "y": [7]}, "group": "h"}
    assert Fix("", "", changes).applied_to(keys) == fixed
