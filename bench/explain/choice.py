"""Which configs of a board are explained."""

from bench.plan.board import Board
from bench.plan.configs import BASELINE, Config

TOP = 3


def configs_to_explain(board: Board, ranked: list[str]) -> list[Config]:
    """Return the configs to explain, in the order of `ranked`, which names the complete ones."""
    settings = board.suite.explain
    if settings is None:
        return []
    models = [name for name in ranked if name != BASELINE]
    top = None if settings.all_configs else settings.top or (0 if settings.configs else TOP)
    wanted = {*models[:top], *(settings.configs or ())}
    by_name = {config.name: config for config in board.configs}
    return [by_name[name] for name in ranked if name in wanted]
