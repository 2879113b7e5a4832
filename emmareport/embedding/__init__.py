"""Protein language models, and the store of their vectors."""
