"""Errors whose message is meant for the user. The command line prints them as one line."""


class HedgerowError(Exception):
    pass


class DataError(HedgerowError, ValueError):
    """The table cannot be used as it is."""


class SettingsError(HedgerowError, ValueError):
    """A parameter or setting is wrong."""


class ModelFormatError(HedgerowError, ValueError):
    """A model cannot be saved, or its bytes cannot be loaded."""
