"""A bag of networks on torch."""

from typing import cast

import torch
from attrs import evolve
from torch import Tensor

from salsify.core.errors import ArgumentError
from salsify.design.design import Design
from salsify.engines.torch.network import describe_network
from salsify.engines.torch.training import set_up
from salsify.nn.bagging import KINDS, Bag, held_out_rows, member_of
from salsify.nn.blending import HeldOut, blend_shares, blend_sharpness
from salsify.nn.layers import Average
from salsify.nn.loop import train_in_step
from salsify.nn.network import Net
from salsify.nn.problem import BaggedNetwork, NetworkFit


def fit_bag(design: Design, problem: BaggedNetwork) -> NetworkFit:
    """The fit has the history of the kind with the largest share."""
    with set_up(design, problem, _with_kinds) as setup:
        problem, rows, times = cast("BaggedNetwork", setup.problem), setup.training, problem.times
        average, held_out = cast("Average", setup.net[0]), held_out_rows(rows, times)
        members, runs, outputs = cast("list[Net]", list(average)), [], []
        for number, kind in enumerate(problem.kinds):
            objectives = [setup.objective(kind, member) for member in members[number * times :][:times]]
            if not objectives[0].can_stack:
                raise ArgumentError("A bag's members train as one stack, which this activation cannot.", "Use another.")
            bag = Bag(objectives, rows, held_out)
            runs += train_in_step([bag], [kind.options])
            bag.take_average()
            outputs.append(bag.outputs())
            if is_interrupted := runs[-1].stopped == "interrupted":
                break
        held = HeldOut.of(torch.stack(outputs), bag.held_weights, bag.scored)
        shares = blend_shares(held, classifies=problem.classifies)
        if problem.classifies:
            average.sharpness.fill_(blend_sharpness(held, shares))
        # After Ctrl-C, the kinds that were never trained have none.
        average.shares.zero_()[: len(shares) * times] = torch.tensor(shares / times).repeat_interleave(times)
        run = evolve(runs[shares.argmax()], stopped="interrupted") if is_interrupted else runs[shares.argmax()]
        fit = setup.fit_of(setup.objective(problem, setup.net), run)
    blend = " + ".join(f"{share:.0%} {kind.name}" for share, kind in zip(shares, KINDS, strict=False))
    return evolve(fit, settings={**fit.settings, "blend": blend})


def _with_kinds(problem: BaggedNetwork, x: Tensor) -> BaggedNetwork:
    return evolve(problem, kinds=tuple(member_of(problem, kind, x) for kind in KINDS))


def describe_bag(problem: BaggedNetwork) -> str:
    return f"# A blend of {len(KINDS)} kinds of these, each on {problem.times} resamples\n{describe_network(problem)}"
