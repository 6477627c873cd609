"""The detector that needs no labels: from traits of accounts, to odd audiences, to campaigns."""
