"""The terminal UI. It displays and dispatches; the work is done by ``llmrec.lab``."""
