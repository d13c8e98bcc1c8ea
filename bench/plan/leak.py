"""The leak audit: a table resampled before it is split, as some papers do."""

from dataclasses import replace

import numpy as np

from bench.arrays import Floats, Ints, digest, find_rows
from bench.data.table import Finding, Table
from bench.fingerprint import fingerprint
from bench.plan.choices import Resolver
from bench.steps.imputers import Median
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
    resolver.code.note_used([sampler.family])
    inputs = Inputs.of_table(table, suite.seed)
    try:
        values, labels = resolver.memo(
            digest(fingerprint(__name__), inputs.key, sampler.key, dataset.keep_integers),
            lambda: _resample(inputs, sampler, dataset.keep_integers),
            lambda _: not sampler.own,  # What a user's class reads here is not recorded.
        )
    except Exception as error:
        raise suite.error(key, f"{sampler.entry.title} failed on this table: {error}") from None

    real = np.column_stack([_filled(inputs), table.outcome.y])
    origins = find_rows(np.column_stack([values, labels]), real)  # A second copy is not real.
    order = np.argsort(np.where(origins < 0, len(table.outcome), origins), kind="stable")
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
        outcome=replace(table.outcome, y=labels),
        row_ids=np.where(synthetic, new_ids, table.row_ids[origins]),
        groups=None,
        declared_groups=None,
        subgroups={},
        findings=(*table.findings, Finding("leaky", None, message, casts_doubt=True)),
        leaky=True,
        synthetic=synthetic,
    )


def _filled(inputs: Inputs) -> Floats:
    median = Median().fit(inputs.values, None, inputs.is_category, inputs.can_be_missing)
    return median.transform(inputs.values)


def _resample(inputs: Inputs, sampler: Setting, keep_integers: bool) -> tuple[Floats, Ints]:
    real = _filled(inputs)
    values, labels = sampler.build(inputs.seed).fit_resample(real, inputs.outcome.y)
    if keep_integers:
        # As a frame's integer columns do to the values between two rows.
        values = np.where((real % 1 == 0).all(axis=0), np.trunc(values), values)
    return np.where(inputs.is_category, np.rint(values), values), labels
