"""What a model's record says reaches the warehouse and the report."""

from dataclasses import replace

import bench
from bench.steps.catalogue import SURVIVAL
from bench.steps.entry import BY_CAUSE
from tests.study import followed, frame

EFRON = "Tied event times were handled by Efron's method."


def run(study, competing, models):
    values, days, status = followed(120, competing)
    dataset = {"follow_up": "days", "horizon": 8, "positive": "1"}
    table = frame(values, status, days=days)
    study.run(table, dataset=dataset, validation={"folds": 2}, matrix={"model": models})
    return dict(study.view("configs").select("config", "methods").rows())


def test_methods_states_a_models_sentences_whatever_its_title(study, monkeypatch):
    monkeypatch.setitem(SURVIVAL, "cox", replace(SURVIVAL["cox"], title="a reworded model"))
    assert run(study, True, ["cox"]) == {"baseline": [], "cox": [EFRON, BY_CAUSE]}
    bench.open(study.warehouse).run().report(study.folder / "report")
    text = " ".join((study.folder / "report" / "README.md").read_text(encoding="utf-8").split())
    assert "a reworded model" in text and all(s[1:-1] in text for s in (EFRON, BY_CAUSE))


def test_competing_events_are_mentioned_only_where_there_are_some(study):
    stored = run(study, False, ["cox", "firth"])
    assert stored["cox"] == [EFRON] and "censoring weights" in stored["firth"][0]
