"""Purification of noisy events: the survey's section 4.2."""
