"""The kinds of outcome, one module each. No code elsewhere asks which kind it has."""

from bench.outcomes.classes import Classes
from bench.outcomes.continuous import Continuous
from bench.outcomes.outcome import Outcome, Readout
from bench.outcomes.time_to_event import TimeToEvent

__all__ = ["Classes", "Continuous", "Outcome", "Readout", "TimeToEvent"]
