"""Graph models that also read social links, knowledge triples or attributes."""
