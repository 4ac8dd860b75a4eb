"""What follows from estimates and their covariance: Wald tests, hypotheses, tests of terms and multiplicity."""
