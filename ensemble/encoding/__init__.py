"""Rows as small integers, the only form that trees see."""
