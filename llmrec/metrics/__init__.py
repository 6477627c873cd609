"""The measures of the survey's section 5.1, and those for detectors.

Ranking accuracy and list similarity are in ``llmrec.core``.
"""
