"""How often near copies are found in tables without any, and how well real ones are found.

python perf/near_copies.py [--tables 44000]   false findings
python perf/near_copies.py --power            stacked imputations that are found, and the time taken
"""

import argparse
import time
from collections import Counter

import numpy as np
from false_stops import KINDS, Columns, Random, clinic

from bench.arrays import Floats, Ints
from bench.data.checks.near_copies import NearCopySearch


def yes_no_survey(random: Random, rows: int) -> Columns:
    """Correlated yes/no answers, some of them rare, with their sum and up to three measurements."""
    trait = random.normal(size=rows) * random.uniform(0, 3)
    items = [trait + random.logistic(size=rows) > random.normal(0, 2) for _ in range(40)]
    items = items[: random.integers(5, 41)]
    columns = {f"item{at}": item * 1.0 for at, item in enumerate(items)} | {"sum": sum(items) * 1.0}
    for name in ("age", "height", "weight")[: random.integers(0, 4)]:
        columns[name] = (70 + 3 * trait + random.normal(0, 12, rows)).round()
    return columns


def vital_signs(random: Random, rows: int) -> Columns:
    """Measurements that some observers round to 5 or 10."""
    step = np.where(random.random(rows) < random.uniform(0.05, 0.7), random.choice([5, 10]), 1)
    return {
        f"sign{at}": (random.normal(100, random.uniform(5, 25), rows) / step).round() * step
        for at in range(random.integers(3, 10))
    }


def filled_panel(random: Random, rows: int) -> Columns:
    """A panel of laboratory values that was filled with medians where it was not measured."""
    columns, unmeasured = clinic(random, rows), random.random(rows) < random.uniform(0.1, 0.6)
    for name in list(columns)[random.integers(1, 4) :]:
        columns[name] = np.where(unmeasured, np.median(columns[name]), columns[name])
    return columns


def laboratory(random: Random, rows: int) -> Columns:
    """Skewed values with a detection limit and missing values, a ratio and a second unit."""
    illness, columns = random.normal(size=rows), {}
    for at in range(random.integers(2, 8)):
        values = np.exp(illness * random.uniform(0, 1) + random.normal(0, 0.5, rows))
        values = values.clip(random.uniform(0.1, 0.8)).round(random.integers(1, 3))
        columns[f"lab{at}"] = np.where(random.random(rows) < random.uniform(0, 0.3), np.nan, values)
    ratio, other_unit = columns["lab0"] / columns["lab1"], columns["lab0"] * 88.4
    return {**columns, "ratio": ratio, "other unit": other_unit, "sex": (illness > 0) * 1.0}


TABLES = [*KINDS, yes_no_survey, yes_no_survey, vital_signs, filled_panel, laboratory]


def search(columns: Columns) -> Ints | None:
    is_category = [name.startswith("text") for name in columns]
    return NearCopySearch([values * 1.0 for values in columns.values()], is_category).sets()


def false_findings(tables: int, seed: int) -> None:
    found: Counter[str] = Counter()
    for at in range(tables):
        random, kind = np.random.default_rng([seed, at]), TABLES[at % len(TABLES)]
        if search(kind(random, int(10 ** random.uniform(1.5, 3.5)))) is not None:
            found[kind.__name__] += 1
    print(f"False findings: {found.total()} in {tables:,} tables. {dict(found)}")


def stacked(random: Random, patients: int, copies: int, width: int, missing: float) -> Floats:
    """Return imputed copies of normal values with two decimals, one copy after another."""
    values = np.tile(random.normal(size=(patients, width)), (copies, 1))
    imputed = np.tile(random.random((patients, width)) < missing, (copies, 1))
    return np.where(imputed, random.normal(size=values.shape), values).round(2)


def power(seed: int) -> None:
    random = np.random.default_rng(seed)
    print("patients x copies, columns, imputed: patients in one set, with another patient; time")
    designs = [(150, 5, 6, 0.25), (150, 5, 12, 0.25), (150, 50, 12, 0.1), (40, 2, 8, 0.1)]
    designs += [(patients, 5, 12, 0.1) for patients in (1_000, 10_000, 100_000)]
    for patients, copies, width, missing in designs:
        values, start = stacked(random, patients, copies, width, missing), time.process_time()
        sets = search({str(at): column for at, column in enumerate(values.T)})
        seconds = time.process_time() - start
        sets = np.arange(len(values)) if sets is None else sets
        by_patient = sets.reshape(copies, patients)
        whole = (by_patient == by_patient[0]).all(axis=0)
        merged = np.bincount(sets)[by_patient[0]] > copies
        print(
            f"{patients:7,} x {copies:2}, {width:2}, {missing:.0%}: "
            f"{whole.mean():6.1%}, {merged.mean():5.1%}; {seconds:.2f} s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=44_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--power", action="store_true")
    args = parser.parse_args()
    power(args.seed) if args.power else false_findings(args.tables, args.seed)
