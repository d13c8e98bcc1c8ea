import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public tables, which the project links to and does not contain."""
    folder = os.environ.get("BENCH_DATA")
    if not folder or not (Path(folder) / "lung_survey.csv").exists():
        pytest.skip("set BENCH_DATA to a folder with the public tables")
    return Path(folder).resolve()


@pytest.fixture
def study(tmp_path):
    from tests.study import Study

    return Study(tmp_path)
