import tomllib

import numpy as np
import polars as pl
import pytest

from bench.cli.main import main


def test_a_repeated_list_option_collects_its_values(tmp_path, capsys):
    random = np.random.default_rng(0)
    columns = {
        "age": random.normal(60, 9, 200),
        "months": random.uniform(1, 90, 200),
        "code": random.integers(0, 3, 200),
    }
    pl.DataFrame(columns).write_csv(tmp_path / "d.csv")
    options = "--target code --follow-up months --positive 0 --censored 1 --censored 2"
    options += " --horizon 36 --horizon 12 24"
    suite = tmp_path / "s.toml"
    assert main(["init", str(tmp_path / "d.csv"), "--out", str(suite), *options.split()]) == 0
    (dataset,) = tomllib.loads(suite.read_text())["datasets"].values()
    assert [str(code) for code in dataset["censored"]] == ["1", "2"]
    assert dataset["horizon"] == [36, 12, 24]
    assert "competing" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("init d.csv --target a --target b", "--target: takes one value"),
        ("leaderboard --top 1 --top 2", "--top: takes one value"),
        ("leaderboard --format table --format csv", "--format: takes one value"),
        ("predict m f --day-first --no-day-first", "not allowed with argument --day-first"),
    ],
)
def test_any_other_repeated_option_is_refused(command, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(command.split())
    assert message in capsys.readouterr().err
