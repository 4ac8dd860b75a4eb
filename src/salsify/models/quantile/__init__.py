"""The mode \"quantile regression\", for linear models, boosted trees and networks."""
