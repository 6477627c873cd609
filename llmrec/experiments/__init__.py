"""Grids of runs. This package alone holds the ground truth and the test data."""
