"""Seeds."""

import numpy as np

from salsify.core.arguments import refuse


def check_seed(seed: object) -> None:
    if seed is not None and (not isinstance(seed, int | np.integer) or isinstance(seed, bool)):
        raise refuse("seed", seed, "a whole number")


def settled_seed(seed: int | None) -> int:
    """A seed that any library takes. With none given it is random, and global random state is not touched."""
    check_seed(seed)
    return int(np.random.default_rng().integers(2**32) if seed is None else int(seed) % 2**32)
