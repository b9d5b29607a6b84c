"""The boosting family and its diagnostics."""
