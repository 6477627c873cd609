"""The one training loop, its hooks, its sampler and its optimiser."""
