"""Mistakes that planning finds in a step."""

import importlib

import pytest

from bench.steps import inspection, setting

# The starts of what each library raises on a Mac without OpenMP.
NOT_LOADED = (
    "dlopen(/site-packages/{0}/lib/lib_{0}.dylib, 0x0006): Library not loaded: "
    "@rpath/libomp.dylib\n  Referenced from: <D44045CD> /site-packages/{0}/lib/lib_{0}.dylib\n"
    "  Reason: tried: '/opt/homebrew/opt/libomp/lib/libomp.dylib' (no such file)"
)
ERRORS = {
    "lightgbm": OSError(NOT_LOADED.format("lightgbm")),
    "xgboost": ValueError(
        "\nXGBoost Library (libxgboost.dylib) could not be loaded.\nLikely causes:\n"
        "  * OpenMP runtime is not installed\n    - libomp.dylib for Mac OSX\n\n"
        f"Error message(s): [{NOT_LOADED.format('xgboost')!r}]\n"
    ),
}


@pytest.mark.parametrize(
    "step", [("model", "lightgbm"), ("model", "xgboost"), ("selector", "shap")]
)
def test_a_mac_without_libomp_gets_one_line_with_the_cure(monkeypatch, step):
    def import_module(name, real=importlib.import_module):
        if name in ERRORS:
            raise ERRORS[name]
        return real(name)

    monkeypatch.setattr(importlib, "import_module", import_module)
    monkeypatch.setattr(inspection, "import_module", import_module)
    mistake = inspection.inspect_step(setting.Setting(*step)).error
    assert mistake.endswith("needs the OpenMP library. Run: brew install libomp")
    assert "\n" not in mistake
