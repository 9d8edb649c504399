"""Trains runs from records, and reads and writes run folders."""
