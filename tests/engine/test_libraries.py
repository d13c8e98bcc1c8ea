import os
import subprocess
import sys

import pytest

STATED = {"logistic": {"formula": "x0 + x1"}}


@pytest.mark.parametrize("kind", ["kfold", "bootstrap"])
def test_no_process_imports_scikit_learn_for_models_that_need_only_numpy(study, kind):
    design = {"kind": kind, "repeats": 20 if kind == "bootstrap" else 1}
    study.write(matrix={"model": ["logistic", "points"]}, models=STATED, validation=design)
    shadow, mark = study.folder / "shadow", study.folder / "imported"
    shadow.mkdir()
    (shadow / "sklearn.py").write_text(f"open({str(mark)!r}, 'w').close()")
    path = os.pathsep.join(filter(None, [str(shadow), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", "bench", "run", "suite.toml"]
    subprocess.run(command, cwd=study.folder, env=os.environ | {"PYTHONPATH": path}, check=True)
    assert not mark.exists()
    assert study.view("leaderboard")["roc_auc"].count() == 3
