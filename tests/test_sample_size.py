"""Riley's criteria, against the values of R's pmsampsize."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from bench.cli.main import main
from bench.sample_size import for_classes, for_continuous, for_time_to_event, r2_from_auc


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ("24 --r2 0.288 --prevalence 0.174", "662 patients, with about 116 events"),
        ("30 --r2 0.051 --rate 0.065 --horizon 2 --follow-up 2.07", "5,143 patients"),
        ("25 --r2 0.2 --mean 1.9 --sd 0.6", "918 patients."),
        ("8 --prevalence 0.5 0.3 0.2", "assumed to be 15%"),
    ],
)
def test_the_command_gives_pmsampsizes_answers(capsys, options, answer):
    assert main(["samplesize", "--parameters", *options.split()]) == 0
    assert answer in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--prevalence 0.05 --r2 0.5", "stays under 0.328"),
        ("--prevalence 0.5 0.2", "add up to 0.7"),
        ("--rate 0.1 --horizon 2", "describe one outcome"),
        ("--mean 1 --sd 1 --auc 0.8", "Only classes take --auc"),
        ("--mean 0 --sd 1", "cannot be 0"),
        ("--rate 0.1 --horizon 2 --follow-up 700", "one unit of time"),
    ],
)
def test_impossible_inputs_are_refused(capsys, options, cause):
    assert main(["samplesize", "--parameters", "5", *options.split()]) == 2
    assert cause in capsys.readouterr().err


def test_each_criterion_is_pmsampsizes():
    assert [*for_classes(24, [0.174, 0.826], r2=0.288).criteria.values()] == [623, 662, 221]


@pytest.mark.parametrize(("auc", "share"), [(0.55, 0.5), (0.81, 0.02), (0.89, 0.174), (0.999, 0.7)])
def test_an_auc_gives_the_r2_of_two_normal_classes(auc, share):
    gap = 2**0.5 * stats.norm.ppf(auc)

    def entropy(x):
        density = np.array([share, 1 - share]) * np.exp(-((x - np.array([gap, 0])) ** 2) / 2)
        return density.sum() * special.entr(density / density.sum()).sum() / (2 * np.pi) ** 0.5

    gain = stats.entropy([share, 1 - share]) - integrate.quad(entropy, -10, 15)[0]
    assert r2_from_auc(auc, share) == pytest.approx(1 - np.exp(-2 * gain), 1e-6)


def test_of_several_classes_the_rarest_pair_sets_the_size():
    pair = for_classes(10, [0.5, 0.5], auc=0.75).criteria["shrinkage"]
    assert for_classes(10, [0.75, 0.125, 0.125], auc=0.75).required == 4 * pair


def test_precision_asks_for_the_least_size_that_meets_its_margin():
    n = for_continuous(3, 0.5, 2, 0.3).required + np.array([-1, 0])
    before, after = stats.t.ppf(0.975, n - 4) * 2 * np.sqrt(0.7 / n)
    assert before > 0.05 >= after
    n = for_time_to_event(1, 0.2, 3, 2, 0.3).required + np.array([-1, 0])
    before, after = np.exp(-3 * (0.2 - 1.96 * np.sqrt(0.1 / n))) - np.exp(-0.6)
    assert before > 0.05 >= after
