import numpy as np
import pytest
from sklearn.model_selection import RepeatedStratifiedKFold, train_test_split

from bench.errors import BenchError
from bench.memo import no_memo
from bench.plan.designs import whole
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


@pytest.mark.parametrize("seed", range(20))
def test_folds_are_scikit_learns_for_any_classes_in_any_order(seed):
    random = np.random.default_rng(seed)
    folds, classes = int(random.integers(2, 11)), random.permutation(9)[: random.integers(1, 7)]
    labels = random.permutation(classes.repeat(random.integers(folds, 60, len(classes))))
    ours = Splitter(labels, None, seed, no_memo).folds(folds, repeats=2)
    theirs = RepeatedStratifiedKFold(n_splits=folds, n_repeats=2, random_state=seed)
    for number, (_, test) in enumerate(theirs.split(labels, labels)):
        assert np.array_equal(np.flatnonzero(ours[number // folds] == number % folds), test)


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
            for block in {*split.sets.values()} - {split.train}:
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
    with pytest.raises(BenchError, match=r'"1" has 3 rows: too few for 5 folds\..* folds = 3'):
        study.plan(frame(*patients(100, minority=0.03)))


def test_a_design_names_the_key_that_it_needs(study):
    with pytest.raises(BenchError, match=r"datasets\.d\.site: this key is required"):
        study.plan(validation={"kind": "sites"})


def visits():
    """Fifty patients with three visits each, of whom the later ones come later."""
    person = np.arange(150) // 3
    return person, person + np.tile([0, 4, 12], 50)


def test_temporal_tests_only_on_patients_who_are_new_after_the_cut(study):
    person, day = visits()
    table, keys = frame(*patients(), person=person, day=day), {"time": "day", "group": "person"}
    (part,) = parts(study, table, {"kind": "temporal"}, **keys)
    train = part.outer.train.rows
    late = day > day[train].max()
    new = late & ~np.isin(person, person[train])
    assert part.test.rows.tolist() == np.flatnonzero(new).tolist()
    assert len(train) == (~late).sum() and part.left_out == (late & ~new).sum() > 0
    (every,) = parts(study, table, {"kind": "temporal", "returning": True}, **keys)
    assert (every.test.count, every.left_out) == (late.sum(), 0)


def test_temporal_without_a_new_patient_stops(study):
    table = frame(*patients(), person=np.arange(150) % 30, day=np.arange(150) // 30)
    with pytest.raises(BenchError, match="every patient to be tested also has training rows"):
        parts(study, table, {"kind": "temporal"}, time="day", group="person")


def test_a_patient_at_two_sites_is_on_one_side_of_every_split(study):
    person, site = np.arange(150) // 3, (np.arange(150) + 1) // 38
    table, keys = frame(*patients(), person=person, site=site), {"site": "site", "group": "person"}
    with pytest.raises(BenchError, match="occur at several sites"):
        parts(study, table, {"kind": "sites"}, **keys)
    board = study.plan(validation={"kind": "sites", "returning": False}, dataset=keys).boards[0]
    assert sum(part.left_out for part in board.parts) == 6
    for part in (*board.parts, whole(board)):
        for split in (part.outer, *(piece.split for piece in part.inner)):
            for block in split.sets.values():
                for column in (person, site):
                    assert not set(column[split.train.rows]) & set(column[block.rows])


def test_a_patient_in_both_files_is_not_tested(study):
    frame(*patients(60, seed=1), person=np.arange(140, 200)).write_csv(study.folder / "other.csv")
    table = frame(*patients(), person=np.arange(150) // 2 * 2)
    keys = {"group": "person", "external": "other.csv"}
    with pytest.raises(BenchError, match="occur in both files"):
        parts(study, table, {"kind": "external"}, **keys)
    (part,) = parts(study, table, {"kind": "external", "returning": False}, **keys)
    assert (part.test.count, part.left_out) == (55, 5)
