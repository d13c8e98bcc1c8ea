"""Data sets from OpenML. scikit-learn downloads one, and it is then kept as a Parquet file.

So a run needs neither the network nor scikit-learn's slow import to read it.
"""

import json
import os
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl

from bench.errors import RunError

_METADATA_KEY = "openml"


class OpenmlFacts(NamedTuple):
    """What OpenML says about a data set, besides its rows."""

    target: str | None  # Its default target, unless it has none or several.
    credit: str


def read_facts(path: Path) -> OpenmlFacts:
    return OpenmlFacts(**json.loads(pl.read_parquet_metadata(path)[_METADATA_KEY]))


def download(data_id: int, path: Path) -> None:
    """Save an OpenML data set at `path`. scikit-learn checks it against OpenML's checksum."""
    import pyarrow as pa
    from pyarrow.parquet import write_table
    from sklearn.datasets import fetch_openml

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A network error occurred")
            # The default parser fails on categories that are numbers, with some versions of pandas.
            bunch = fetch_openml(data_id=data_id, as_frame="auto", parser="liac-arff")
    except Exception as error:  # The network, OpenML and the parser each have their own.
        raise RunError(
            f"could not get OpenML's data set {data_id} ({str(error).rstrip('.')}). "
            "Check the id and your connection, and try again."
        ) from None
    details, targets = bunch.details, bunch.target_names
    credit = f"{details['name']}, version {details['version']}, from OpenML ({bunch.url})."
    facts = OpenmlFacts(targets[0] if len(targets) == 1 else None, credit)
    frame = _from_sparse(bunch) if bunch.frame is None else bunch.frame
    # Text that is mostly digits, such as ticket numbers, must not be taken for mistyped numbers.
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    table = pa.Table.from_pandas(frame, preserve_index=False)
    metadata = {**table.schema.metadata, _METADATA_KEY: json.dumps(facts._asdict())}
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as folder:  # An interrupted download leaves no file.
        write_table(table.replace_schema_metadata(metadata), Path(folder, path.name))
        os.replace(Path(folder, path.name), path)


def _from_sparse(bunch: Any) -> Any:
    """Return a sparse data set as a pandas frame. Its categories come as positions."""
    import pandas as pd

    frame = pd.DataFrame(bunch.data.toarray(), columns=bunch.feature_names)
    for name, levels in bunch.categories.items():
        frame[name] = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), levels)
    return frame.join(pd.DataFrame(bunch.target, columns=bunch.target_names))
