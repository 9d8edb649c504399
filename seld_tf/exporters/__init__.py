"""Writes a run as a SavedModel and a TFLite file, and opens SavedModels."""
