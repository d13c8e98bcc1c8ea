"""The kinds of outcome, one module each. No code elsewhere asks which kind it has."""

from bench.outcomes.classes import Classes
from bench.outcomes.outcome import Outcome, Readout

__all__ = ["Classes", "Outcome", "Readout"]
