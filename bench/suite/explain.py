"""The `[explain]` section."""

from typing import Literal

from bench.suite.base import OneOrMore, Section


class Explain(Section):
    methods: OneOrMore[Literal["shap", "lime", "permutation", "ablation"]] = ["shap", "lime"]
