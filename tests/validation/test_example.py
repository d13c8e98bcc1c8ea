"""The example in docs/external.md, and the values that R gives on the same public cohorts."""

import json
import re
import shlex
from pathlib import Path

import pytest

import bench
from bench.cli.main import main
from tests.validation.cohorts import QUIET

PAGE = (Path(__file__).parents[2] / "docs/external.md").read_text(encoding="utf-8")
# From glm: patients, AUC, O/E, the new intercept alone, and the intercept, slope and its error.
GLM = {
    "Hungary": (293, 0.8306, 0.9571, -0.1141, -0.1398, 0.8782, 0.1033),
    "Switzerland": (123, 0.7533, 1.3541, 2.3911, 2.3335, 0.7761, 0.2870),
    "VA": (200, 0.7030, 1.0936, 0.4361, 0.6363, 0.5639, 0.1299),
}
# From metafor, as in test_pooling.py: the AUC, its confidence limits and its prediction limits.
METAFOR = (0.770876, 0.485297, 0.923109, 0.005149, 0.999543)


def test_the_four_hospitals_go_from_export_to_the_pooled_result(shared_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("heart_sites.csv").write_bytes((shared_data / "heart_sites.csv").read_bytes())
    Path("heart.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE, re.S)[1])
    commands = re.search(r"```sh\n(.*?)```", PAGE, re.S)[1].replace("\\\n", "")
    for command in filter(None, commands.splitlines()):
        assert main(shlex.split(command)[1:]) == 0
    for name, expected in GLM.items():
        file = json.loads(Path(name, "validation.json").read_text())
        auc, ratio = (file["scores"][metric]["estimate"] for metric in ("roc_auc", "oe_ratio"))
        alone, line = file["updates"]["intercept"]["intercept"], file["updates"]["slope"]
        found = (file["patients"], auc, ratio, alone, line["intercept"], line["slope"])
        assert (*found, line["slope_std_error"]) == pytest.approx(expected, abs=1e-4)
        row = "| {} | {} | {:.3f} | {:.3f} | {:.3f} | {:.3f}, {:.3f} | {} |"
        assert row.format(name, *found, file["recommended"]) in PAGE
    pooled = [*json.loads(Path("pooled/pooled.json").read_text())["scores"]["roc_auc"].values()]
    assert pooled[2:7] == pytest.approx(METAFOR, abs=1e-6)
    assert "{:.3f} (95% CI {:.3f}–{:.3f})".format(*pooled[2:5]) in PAGE
    assert Path("pooled/figures/forest.png").exists() and Path("swiss.json").exists()


@pytest.mark.parametrize(
    ("files", "keys", "formula", "expected", "updates"),
    [
        (
            ("rotterdam.csv", "gbsg.csv"),
            {"follow_up": "days", "horizon": 1826},
            "size + nodes + grade3 + age",
            {"harrell_c": 0.6411, "uno_c": 0.6282, "roc_auc": 0.6888, "brier": 0.2284},
            (0.174378, 0.066058, 0.726662, 0.082890),  # From coxph and survfit.
        ),
        (
            ("recurrence_development.csv", "recurrence_validation.csv"),
            {"follow_up": "time", "horizon": 5, "positive": "rec", "censored": "censor"},
            "age + size + ncat + hr_status",
            {"roc_auc": 0.7149, "brier": 0.0873, "scaled_brier": 0.0568},
            (
                0.419086,
                1.355584,
                0.167649,
            ),  # From cmprsk's crr, which takes no offset for the first.
        ),
    ],
)
def test_cox_models_and_their_updates_have_rs_values(
    shared_data, tmp_path, files, keys, formula, expected, updates
):
    suite = {
        "datasets": {"first": {"path": shared_data / files[0], "target": "status", **keys}},
        "models": {"cox": {"formula": formula}},
    }
    run = bench.run(suite, warehouse=tmp_path / "bench.duckdb", **QUIET)
    result = bench.validate(run.export(portable=True, **QUIET), shared_data / files[1], **QUIET)
    scores = {name: result.scores[name].estimate for name in expected}
    assert scores == pytest.approx(expected, abs=2e-4)
    line = result.updates["slope"]
    found = result.updates["intercept"].intercept, line.intercept, line.slope, line.slope_std_error
    assert found[-len(updates) :] == pytest.approx(updates, abs=1e-4)
