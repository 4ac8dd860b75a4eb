"""How an engine says that its library did not reach the estimates alone."""

from attrs import frozen

from salsify.engines.native import Deferred

FROM_OUR_SOLUTION = "started from salsify's solution"
WITH_OUR_THETA = "took salsify's estimate of theta"
WITH_OUR_SOLVER = "gave its likelihood to salsify's own solver"
WITH_OUR_LAST_STEPS = "had its last digits from salsify's own Newton steps"


@frozen(eq=False)
class Assisted(Deferred):
    """The library's object for such a fit. A comparison of engines puts `how` after the engine's name."""

    how: str
