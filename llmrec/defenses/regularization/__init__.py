"""Regularisation against noise: the survey's section 4.1."""
