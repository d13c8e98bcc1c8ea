"""A points score: a few items with whole-number points, whose total gives the risk.

`candidates` lists the round cut-offs and the levels that an item may use. `reference` fits a
penalised regression on all of them, `search` finds the points that come closest to it, and `score`
holds the estimators.
"""
