"""From one log to its suspects."""
