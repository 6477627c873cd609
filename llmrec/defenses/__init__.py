"""Defences, in the families of the survey."""
