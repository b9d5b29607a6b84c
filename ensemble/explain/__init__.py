"""Rules, contributions and importances."""
