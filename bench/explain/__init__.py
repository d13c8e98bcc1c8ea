"""Explain models by SHAP, LIME, permutation and ablation, and give regressions their equations."""
