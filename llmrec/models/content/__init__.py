"""Models that read what items are: their text, their pictures or their tags."""
