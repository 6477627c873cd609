"""Attacks and noise. Each is an offline simulation: a data set in, a data set out."""
