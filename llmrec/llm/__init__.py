"""Language models, behind one interface: embeddings, hidden states and structured replies."""
