import numpy as np
import pytest
from sklearn.model_selection import RepeatedStratifiedKFold, train_test_split

from bench.errors import BenchError
from bench.memo import no_memo
from bench.plan.splitting import Splitter
from tests.study import frame, patients


def parts(study, table, design, **dataset):
    return study.plan(table, validation=design, dataset=dataset).boards[0].parts


def test_kfold_is_scikit_learns(study):
    values, labels = patients()
    ours = parts(study, frame(values, labels), {"folds": 4, "repeats": 3})
    theirs = RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=42).split(values, labels)
    for part, (train, test) in zip(ours, theirs, strict=True):
        assert np.array_equal(part.test.rows, test) and np.array_equal(part.outer.train.rows, train)


def test_a_repeated_holdout_is_train_test_split_over_seeds(study):
    values, labels = patients()
    for part in parts(study, frame(values, labels), {"kind": "holdout", "test": 0.3, "repeats": 3}):
        _, test = train_test_split(
            range(150), test_size=0.3, stratify=labels, random_state=42 + part.repeat
        )
        assert part.test.rows.tolist() == sorted(test)


def test_train_validation_test_has_the_usual_sizes_and_does_not_refit(study):
    table, design = frame(*patients(309)), {"kind": "holdout", "validation": 0.2}
    (part,) = parts(study, table, design)
    assert (part.outer.train.count, part.inner[0].held_out.count, part.test.count) == (185, 62, 62)
    run = study.run(validation=design, models={"logistic": {"tune": {"C": [0.1, 1.0]}}})
    assert run.fits_computed == 1 + 2
    scores = study.view("part_scores", config="logistic", metric="roc_auc")
    assert (
        scores["train_score", "validation_score", "test_score"].null_count().sum_horizontal()[0]
        == 0
    )


def test_temporal_tests_later_rows_and_keeps_a_day_whole(study):
    days = np.random.default_rng(0).integers(0, 12, 150)
    (part,) = parts(study, frame(*patients(), day=days), {"kind": "temporal"}, time="day")
    assert days[part.outer.train.rows].max() < days[part.test.rows].min()
    assert 30 <= part.test.count < 50


def test_sites_keep_their_names(study):
    sites = np.array(["b", "a", "c"])[np.arange(150) % 3]
    for part in parts(study, frame(*patients(), site=sites), {"kind": "sites"}, site="site"):
        assert set(sites[part.test.rows]) == {part.name} and part.test.count == 50


@pytest.mark.parametrize(
    "design",
    [{"repeats": 2}, {"folds": 2}, {"kind": "holdout"}, {"kind": "holdout", "validation": 0.2}],
)
def test_a_group_never_straddles_an_outer_or_inner_split(study, design):
    person = np.arange(150) // 3
    for part in parts(study, frame(*patients(), person=person), design, group="person"):
        for split in (part.outer, *(piece.split for piece in part.inner)):
            for block in {*split.blocks} - {split.train}:
                assert not set(person[split.train.rows]) & set(person[block.rows])


@pytest.mark.parametrize(("seed", "groups"), [(0, 15), (1, 40), (2, 100), (3, 5000)])
def test_grouped_folds_each_hold_each_class(seed, groups):
    random = np.random.default_rng(seed)
    group = random.integers(0, groups, 3 * groups)
    labels = (group % 3 == 0).astype(int)
    for folds in Splitter(labels, group, seed, no_memo).folds(3, repeats=2):
        assert len(set(zip(group, folds, strict=True))) == len(set(group))
        assert len(set(zip(labels, folds, strict=True))) == 6


def test_too_few_minority_rows_are_refused(study):
    with pytest.raises(BenchError, match=r'class "1" has 3 rows: too few for 5 folds\. Lower'):
        study.plan(frame(*patients(100, minority=0.03)))


def test_a_design_names_the_key_that_it_needs(study):
    with pytest.raises(BenchError, match=r"datasets\.d\.site: this key is required"):
        study.plan(validation={"kind": "sites"})
