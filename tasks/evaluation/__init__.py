"""Holdouts, metrics and comparisons."""
