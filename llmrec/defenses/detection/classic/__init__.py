"""The published detectors that need no language model, and the steps that they share."""
