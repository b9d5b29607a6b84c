from ...ensemble.errors import HedgerowError


class ClusterError(HedgerowError):
    """The cluster cannot do the work."""


class WorkerLostError(ClusterError):
    """A worker left or fell silent. The work can be tried again without it."""


class WorkersJoined(Exception):
    """Interrupts a learner, so that the rows can be dealt out again."""
