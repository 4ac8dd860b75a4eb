"""A linear layer whose weights are independent Gaussians."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from salsify.core.arguments import check_count, check_number, check_positive

# As a share of the weights' spread. Starting nearly certain lets the means find the data before the noise grows.
FIRST_SIGMA = 0.05
# In a learnt prior, the whole layer counts for an input as so many weights of its own.
POOLED_WEIGHTS = 2.0


def affine(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A linear layer. With a first axis on all three, it is one layer for each place on that axis."""
    if weight.ndim == 2:
        return functional.linear(x, weight, bias)
    if weight.shape[1] == 1 and weight.requires_grad:
        # BLAS rounds one such product otherwise than a batch of them, and training makes the gap grow.
        product = (x * weight).sum(dim=2, keepdim=True)
        return product if bias is None else product + bias
    return torch.bmm(x, weight.mT) if bias is None else torch.baddbmm(bias, x, weight.mT)


class BayesLinear(nn.Module):
    """A linear layer with a mean-field Gaussian posterior over its weights and a Gaussian prior.

    In training mode it draws each row's output afresh (the local reparameterisation). In evaluation mode it uses the
    posterior means, or with `draws_weights` set, one draw of the whole weights for all rows of a call.

    Args:
        in_features: The number of inputs.
        out_features: The number of outputs.
        prior_mu: The prior mean of each weight and bias.
        prior_sigma: Their prior standard deviation. If not given it is 1, or in a run with no set `epochs` is chosen.
        bias: Whether there is a bias.
        initial_sigma: The posterior standard deviation to start from. By default, a twentieth of the weights' spread.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        prior_mu: float = 0.0,
        prior_sigma: float | None = None,
        bias: bool = True,
        initial_sigma: float | None = None,
    ) -> None:
        check_count("in_features", in_features)
        check_count("out_features", out_features)
        check_number("prior_mu", prior_mu)
        has_given_prior, prior_sigma = prior_sigma is not None, 1.0 if prior_sigma is None else prior_sigma
        check_positive("prior_sigma", prior_sigma)
        if initial_sigma is not None:
            check_positive("initial_sigma", initial_sigma)
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self.prior_mu, self.prior_sigma = float(prior_mu), float(prior_sigma)
        self.initial_sigma = initial_sigma or min(FIRST_SIGMA * in_features**-0.5, prior_sigma)
        self.has_given_prior, self.draws_weights = has_given_prior, False
        self.weight_mu = nn.Parameter(torch.empty(out_features, in_features))
        self.weight_log_sigma = nn.Parameter(torch.empty(out_features, in_features))
        self.bias_mu = nn.Parameter(torch.empty(out_features)) if bias else None
        self.bias_log_sigma = nn.Parameter(torch.empty(out_features)) if bias else None
        self.reset_parameters()

    def posteriors(self) -> list[tuple[Tensor, Tensor]]:
        pairs = [(self.weight_mu, self.weight_log_sigma), (self.bias_mu, self.bias_log_sigma)]
        return [(mu, log_sigma) for mu, log_sigma in pairs if mu is not None and log_sigma is not None]

    def reset_parameters(self) -> None:
        # LeCun's scale: the layer starts by passing on the variance of its inputs.
        spread = self.in_features**-0.5
        for mu, log_sigma in self.posteriors():
            nn.init.uniform_(mu, -math.sqrt(3) * spread, math.sqrt(3) * spread)
            nn.init.constant_(log_sigma, math.log(self.initial_sigma))

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            variance = affine(x * x, *((2 * log_sigma).exp() for _, log_sigma in self.posteriors()))
            mean = affine(x, self.weight_mu, self.bias_mu)
            # The layers of a stack share their noise.
            noise = mean.new_empty(mean.shape[self.weight_mu.ndim - 2 :]).normal_()
            # The root has no slope at zero, which a row of zeros reaches when there is no bias.
            return mean + (variance + 1e-16).sqrt() * noise
        if self.draws_weights:
            weight, *bias = self.draw(1)
            return affine(x, weight[0], *(row.flatten() for row in bias))
        return affine(x, self.weight_mu, self.bias_mu)

    def draw(self, count: int) -> list[Tensor]:
        """`count` draws of the weights, and of the bias as a row, along a new first axis."""
        return [
            torch.addcmul(mu, log_sigma.exp(), mu.new_empty(count, *torch.atleast_2d(mu).shape).normal_())
            for mu, log_sigma in self.posteriors()
        ]

    def kl(self) -> Tensor:
        """The Kullback-Leibler divergence of the posterior from the prior, summed over weights and biases."""
        terms = (
            self._squares(mu, log_sigma).sum() / (2 * self.prior_sigma**2)
            - log_sigma.sum()
            + mu.numel() * (math.log(self.prior_sigma) - 0.5)
            for mu, log_sigma in self.posteriors()
        )
        return sum(terms, torch.zeros(()))

    def prior_variances(self, *, learnt: bool) -> list[Tensor]:
        """Of the weights and of the bias, in shapes that broadcast to theirs. A prior that was given is kept.

        In a `learnt` prior, a unit's weights have variances that add up to 1. They are shared
        out by automatic relevance determination: an input's share follows the mean of `(mu - prior_mu)^2 + sigma^2`
        over its weights, drawn towards the whole layer's mean.
        """
        variances = [self.weight_mu.new_tensor(self.prior_sigma**2) for _ in self.posteriors()]
        if learnt and not self.has_given_prior:
            squares = self._squares(self.weight_mu, self.weight_log_sigma).detach().sum(dim=-2, keepdim=True)
            shares = squares + squares.mean(dim=-1, keepdim=True) * (POOLED_WEIGHTS / self.out_features)
            variances[0] = shares / shares.sum(dim=-1, keepdim=True)
        return variances

    def kl_from_chosen_prior(self, *, learnt: bool) -> Tensor:
        """The divergence from the prior of `prior_variances`, for each network of a stack."""
        first, *others = (
            ((self._squares(mu, log_sigma) / variance + (variance.log() - 1)) / 2 - log_sigma)
            for (mu, log_sigma), variance in zip(self.posteriors(), self.prior_variances(learnt=learnt), strict=True)
        )
        return sum((each.sum(dim=-1, keepdim=True) for each in others), first.sum(dim=(-2, -1), keepdim=True))

    def _squares(self, mu: Tensor, log_sigma: Tensor) -> Tensor:
        return (2 * log_sigma).exp() + (mu - self.prior_mu).square()

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, prior_mu={self.prior_mu:g}, "
            f"prior_sigma={self.prior_sigma:g}, bias={self.bias_mu is not None}"
        )
