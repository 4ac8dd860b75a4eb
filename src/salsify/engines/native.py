"""The library's own fitted object, as `extract_fit_engine()` gives it."""

from collections.abc import Callable

from attrs import frozen


@frozen(eq=False)
class Deferred:
    """Stands in for an object that is built only if the user asks for it.

    Engines work on scaled columns and class codes, and the object must speak of the user's own. That can take a
    second fit, which most users never need. `build` must pickle, so that a fit can come back from a worker.
    """

    build: Callable[[], object]
