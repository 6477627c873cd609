"""Self-supervised learning against noise: the survey's section 4.3."""
