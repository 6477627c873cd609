"""The engineer's path: clean a log, fit one hardened model, save it and serve lists from it."""
