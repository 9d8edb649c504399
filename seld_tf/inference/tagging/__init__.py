"""Taggers: the locator finds the sources, a beam listens to each, and YAMNet names it."""
