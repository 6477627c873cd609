"""Recommenders, and what a method may know while it is fitted."""
