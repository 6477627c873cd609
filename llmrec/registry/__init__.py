"""Every model, threat and defence is one declaration; this package finds and describes them."""
