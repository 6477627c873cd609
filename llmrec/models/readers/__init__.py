"""Networks that read a history once for many candidates."""
