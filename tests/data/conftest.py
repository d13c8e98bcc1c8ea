import csv
import io

import numpy as np
import pytest

from bench.data.load import load_table
from bench.errors import BenchError
from bench.suite.load import load_suite


@pytest.fixture
def load(tmp_path):
    """Loads text, bytes, a path, a frame or a dict of columns, with the given data set keys."""

    def load(content, validation=None, **keys):
        if isinstance(content, dict):
            text = io.StringIO()
            csv.writer(text).writerows([content, *zip(*content.values(), strict=True)])
            content = text.getvalue()
        if isinstance(content, str | bytes):
            path = tmp_path / "table.csv"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            content = path
        source = {"data": content} if hasattr(content, "columns") else {"path": content}
        dataset = {**source, "target": "y", **keys}
        suite = {"datasets": {"d": dataset}, "matrix": {"model": "logistic"}}
        return load_table(load_suite({**suite, "validation": validation or {}}), "d")

    return load


@pytest.fixture
def refusal(load):
    """The message with which loading is refused."""

    def refusal(content, **keys):
        with pytest.raises(BenchError) as caught:
            load(content, **keys)
        return str(caught.value)

    return refusal


@pytest.fixture
def cohort():
    """Columns of an unremarkable table of 120 patients."""
    random = np.random.default_rng(0)
    return {
        "age": random.integers(20, 90, 120).tolist(),
        "marker": random.normal(5, 2, 120).tolist(),
        "smoker": random.choice(["No", "Yes"], 120).tolist(),
        "y": random.integers(0, 2, 120).tolist(),
    }


@pytest.fixture
def cells():
    """A feature's values as a list, with levels spelled out and None for a gap."""

    def cells(table, name):
        at = [feature.name for feature in table.features].index(name)
        levels = table.features[at].levels
        values = table.values[:, at].tolist()
        return [None if np.isnan(v) else levels[int(v)] if levels else v for v in values]

    return cells


@pytest.fixture
def found():
    """The findings of one kind, as a dict from feature to message."""
    return lambda table, kind: {f.feature: f.message for f in table.findings if f.kind == kind}


@pytest.fixture
def timed():
    """Columns of 300 patients with a status `y` after `days`."""
    random = np.random.default_rng(0)
    age, marker = random.integers(20, 90, 300), random.normal(size=300)
    event, lost = random.exponential(900 * np.exp(-marker / 2)), random.uniform(300, 1800, 300)
    days = np.ceil(np.minimum(event, lost))
    return {"age": age, "marker": marker, "days": days, "y": (event < lost).astype(int)}


@pytest.fixture
def measured(timed):
    """Columns of 300 patients with a measurement `y`."""
    noise = np.random.default_rng(1).normal(130, 10, 300)
    return {
        "age": timed["age"],
        "marker": timed["marker"],
        "y": (noise + 8 * timed["marker"]).round(1),
    }
