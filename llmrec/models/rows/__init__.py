"""Networks that read and rebuild a user's whole row of items."""
