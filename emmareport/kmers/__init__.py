"""Spaces made from k-mers: Align-gram, Skip-gram and the plain encodings."""
