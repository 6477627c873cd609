"""Proofs of robustness: of a classifier against changed features, and of lists against fakes."""
