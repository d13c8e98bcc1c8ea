"""An edit to foldbench drops the fits that it can affect, and no others."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import bench
from bench import fingerprint
from bench.fingerprint import parse
from bench.steps.catalogue import MODELS
from bench.steps.entry import Cost

TEXT = b'''
def half(x):
    """Halve."""
    return x / 2  # Exactly.
'''


def test_comments_docstrings_and_layout_are_no_part_of_a_fingerprint():
    assert parse(TEXT, "") == parse(b'"""New."""\ndef half(x): return (x /\n 2)', "")


@pytest.mark.parametrize("new", [b"x // 2", b"x / 2.0", b"2 / x", b"x / '2'", b"x / 2, 1"])
def test_any_change_to_the_code_is(new):
    assert parse(TEXT, "") != parse(TEXT.replace(b"x / 2", new), "")


def test_relative_imports_and_those_inside_functions_are_found():
    found = parse(b"from .. import up\ndef f():\n    from .near import x", "a.b").imports
    assert found == {"a", "a.up", "a.b", "a.b.near", "a.b.near.x"}


def test_a_misspelt_module_is_refused():
    with pytest.raises(ModuleNotFoundError):
        fingerprint.fingerprint("bench.steps.nowhere")


def keys(study):
    for cached in (fingerprint.fingerprint, fingerprint._own_code):
        cached.cache_clear()
    board = study.plan(matrix={"model": ["sgd", "random_forest"]}).boards[0]
    return {c.name: (board.inputs.key, c.members[0].candidates[0].family) for c in board.configs}


def changed(study, before):
    return {name for name, key in keys(study).items() if key != before[name]} - {"baseline"}


@pytest.mark.parametrize(
    ("file", "added", "dropped"),
    [
        ("steps/training.py", "# A comment.", set()),
        ("steps/catalogue.py", 'MODELS["new"] = Entry("", "")', set()),
        ("steps/selectors.py", "EDITED = 1", set()),
        ("steps/models/trees.py", "EDITED = 1", {"random_forest"}),
        ("steps/models/xgboost.py", "EDITED = 1", set()),
        ("steps/encoding.py", "EDITED = 1", {"sgd", "random_forest"}),
    ],
)
def test_an_edit_drops_the_fits_that_run_through_it(study, monkeypatch, file, added, dropped):
    before = keys(study)
    copy = shutil.copytree(
        Path(bench.__file__).parent, study.folder / "copy" / "bench", copy_function=shutil.copyfile
    )
    with (copy / file).open("a") as module:
        module.write(added)
    with monkeypatch.context() as patch:
        patch.setattr(fingerprint, "_ROOT", copy.parent)
        found = changed(study, before)
    assert keys(study) == before
    assert found == dropped


def test_an_entrys_defaults_drop_its_own_fits_and_its_title_none(study, monkeypatch):
    before, sgd = keys(study), MODELS["sgd"]
    monkeypatch.setitem(MODELS, "sgd", replace(sgd, title="new", cost=Cost(9), search_space=None))
    assert not changed(study, before)
    monkeypatch.setitem(MODELS, "sgd", replace(sgd, defaults={"loss": "modified_huber"}))
    assert changed(study, before) == {"sgd"}
