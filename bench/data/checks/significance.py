"""The test of two proportions that several checks use."""

from math import erfc, log, sqrt


def g_test(here: int, size: int, there: int, rest: int) -> float:
    """Return the p-value of a G-test that two proportions, here/size and there/rest, are equal."""

    def likelihood(hits: int, trials: int) -> float:
        return sum(count * log(count / trials) for count in (hits, trials - hits) if count)

    gain = likelihood(here, size) + likelihood(there, rest) - likelihood(here + there, size + rest)
    return erfc(sqrt(max(gain, 0)))
