"""Linear, logistic, Poisson and multinomial regression."""
