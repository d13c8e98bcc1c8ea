"""The leak audit: a table resampled before it is split, as some papers do."""

from dataclasses import replace

import numpy as np

from bench.arrays import Floats, Ints, digest
from bench.data.table import Finding, Table
from bench.fingerprint import fingerprint
from bench.plan.choices import Resolver
from bench.steps.encoding import typical_values
from bench.steps.inputs import Inputs
from bench.steps.setting import Setting


def resample_before_split(table: Table, resolver: Resolver) -> Table:
    suite, dataset = resolver.suite, resolver.suite.datasets[table.name]
    key = f"datasets.{table.name}.resample_before_split"
    choices = resolver.choices("resampler", str(dataset.resample_before_split), key)
    sampler = choices[0].settings[0]
    if len(choices) > 1 or len(choices[0].settings) > 1 or not sampler.has_estimator:
        raise suite.error(key, "needs one resampler that changes the rows, without tune or sweep.")
    for tied in ("group", "fold_column", "site", "time", "external"):
        if getattr(dataset, tied):
            raise suite.error(key, f"synthetic rows have no `{tied}`. Remove one of the two keys.")
    inputs = Inputs.of_table(table, suite.seed)
    try:
        values, labels = resolver.memo(
            digest(fingerprint(__name__), inputs.key, sampler.key, dataset.keep_integers),
            lambda: _resample(inputs, sampler, dataset.keep_integers),
            lambda _: not sampler.own,  # What a user's class reads here is not recorded.
        )
    except Exception as error:
        raise suite.error(key, f"{sampler.entry.title} failed on this table: {error}") from None

    origins = _origins(_filled(inputs), table.labels, values, labels)
    order = np.argsort(np.where(origins < 0, len(table.labels), origins), kind="stable")
    values, labels, origins = values[order], labels[order], origins[order]
    synthetic = origins < 0
    new_ids = table.row_ids.max() + np.cumsum(synthetic)
    message = (
        f"{sampler.entry.title} was applied before the split, and added {synthetic.sum():,} rows. "
        "Test rows shaped the training rows, so these scores do not hold for new patients."
    )
    return replace(
        table,
        values=values,
        labels=labels,
        row_ids=np.where(synthetic, new_ids, table.row_ids[origins]),
        groups=None,
        subgroups={},
        findings=(*table.findings, Finding("leaky", None, message, casts_doubt=True)),
        leaky=True,
        synthetic=synthetic,
    )


def _filled(inputs: Inputs) -> Floats:
    typical = typical_values(inputs.values, inputs.is_category, inputs.may_lack)
    return np.where(np.isnan(inputs.values), typical, inputs.values)


def _resample(inputs: Inputs, sampler: Setting, keep_integers: bool) -> tuple[Floats, Ints]:
    real = _filled(inputs)
    values, labels = sampler.build(inputs.seed).fit_resample(real, inputs.labels)
    if keep_integers:
        # As a frame's integer columns do to the values between two rows.
        values = np.where((real % 1 == 0).all(axis=0), np.trunc(values), values)
    return np.where(inputs.is_category, np.rint(values), values), labels


def _origins(real: Floats, real_labels: Ints, values: Floats, labels: Ints) -> Ints:
    """Each resampled row's position among the real rows, or -1. A second copy is not real."""
    unclaimed: dict[tuple[bytes, int], list[int]] = {}
    for position in reversed(range(len(real))):
        unclaimed.setdefault((real[position].tobytes(), real_labels[position]), []).append(position)
    found = (
        unclaimed.get((row.tobytes(), label)) for row, label in zip(values, labels, strict=True)
    )
    return np.array([positions.pop() if positions else -1 for positions in found])
