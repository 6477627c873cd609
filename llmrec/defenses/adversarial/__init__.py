"""Adversarial training: the survey's section 3.2."""
