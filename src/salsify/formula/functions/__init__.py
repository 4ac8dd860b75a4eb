"""The functions of the formula language. Importing a module registers its functions."""

from salsify.formula.functions import bases, contrasts, elementwise, factors, intervals, summaries

__all__ = ["bases", "contrasts", "elementwise", "factors", "intervals", "summaries"]
