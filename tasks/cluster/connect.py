"""Connects to a Dask cluster, or starts one and closes it afterwards."""

import logging
import pkgutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import dask.config
from distributed import Client, LocalCluster, Security

from ...ensemble.errors import SettingsError
from ..filesystem import redact
from ..machine import memory_limit
from .errors import ClusterError
from .signals import unwinding_on_sigterm

# Ctrl-C reaches every process of a terminal. The driver closes its workers in order.
_IGNORE_CTRL_C = """
import signal, threading
if threading.current_thread() is threading.main_thread():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
"""
# By default these wake each process 150 times a second. Whenever one worker is interrupted, all of them wait.
_FEWER_TIMERS = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "2s",
}


@contextmanager
def open_cluster(
    address: str | None = None,
    cluster_class: str | type | None = None,
    arguments: Mapping[str, Any] | None = None,
    workers: int | None = None,
    adapt: tuple[int, int] | None = None,
    tls: Mapping[str, str] | None = None,
) -> Iterator[Client]:
    """Gives a client. With no settings, it is that of a new cluster on this machine.

    Parameters
    ----------
    address : of a running scheduler, which is left running.
    cluster_class : any Dask cluster class, or its name, such as "dask_kubernetes.operator.KubeCluster".
    arguments : for that class.
    workers : how many to start.
    adapt : the fewest and the most workers, between which the cluster follows the work.
    tls : the paths `ca_file`, `cert` and `key`, for an `address` that begins with tls://.
    """
    _check(address, cluster_class, arguments, workers, adapt, tls)
    with unwinding_on_sigterm(), ExitStack() as stack:
        if address:
            yield stack.enter_context(_connect(address, tls))
            return
        cluster = stack.enter_context(_start(_find(cluster_class), dict(arguments or {}), workers, adapt))
        if adapt:
            cluster.adapt(minimum=adapt[0], maximum=adapt[1])
        elif workers and not isinstance(cluster, LocalCluster):
            cluster.scale(workers)
        yield stack.enter_context(Client(cluster))


def _check(address: Any, cluster_class: Any, arguments: Any, workers: Any, adapt: Any, tls: Any) -> None:
    if address and (cluster_class or arguments or workers or adapt):
        raise SettingsError("A cluster's address cannot be combined with class, arguments, workers or adapt.")
    if workers and adapt:
        raise SettingsError("A cluster takes either a number of workers or adapt, not both.")
    if adapt and not (0 <= adapt[0] <= adapt[1] and adapt[1] >= 1):
        raise SettingsError(
            f"adapt must be the fewest and the most workers, such as [0, 8], not {list(adapt)}."
        )
    if bool(tls) != str(address).startswith("tls://"):
        raise SettingsError("The tls settings (ca_file, cert, key) and an address in tls:// need each other.")


def _connect(address: str, tls: Mapping[str, str] | None) -> Client:
    files = tls and {
        "tls_ca_file": tls["ca_file"],
        "tls_client_cert": tls["cert"],
        "tls_client_key": tls["key"],
    }
    try:
        return Client(address, security=Security(require_encryption=True, **files) if files else None)
    except (OSError, ValueError) as error:
        cause = error.__cause__ or error
        raise ClusterError(redact(f"Cannot connect to the Dask scheduler at {address}: {cause}")) from None


def _find(cluster_class: str | type | None) -> Any:
    if not isinstance(cluster_class, str):
        return cluster_class or LocalCluster
    try:
        return pkgutil.resolve_name(cluster_class)
    except (ImportError, AttributeError, ValueError) as error:
        raise SettingsError(f"Cannot load the cluster class {cluster_class!r}: {error}") from None


def _start(cluster_class: Any, arguments: dict[str, Any], workers: int | None, adapt: Any) -> Any:
    if is_local := isinstance(cluster_class, type) and issubclass(cluster_class, LocalCluster):
        arguments = _local_arguments(adapt[1] if adapt else workers, adapt) | arguments
    try:
        with dask.config.set(_unless_chosen(_FEWER_TIMERS) if is_local else {}):
            return cluster_class(**arguments)
    except Exception as error:  # Every class has its own ways to fail, and its arguments may hold secrets.
        message = f"Cannot start {cluster_class.__name__}: {error}"
        for name, value in arguments.items():
            if isinstance(value, str) and value and redact(f"{name}=x") != f"{name}=x":
                message = message.replace(value, "***")
        raise ClusterError(redact(message)) from None


def _unless_chosen(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the user has left at Dask's defaults."""
    get, defaults = dask.config.get, dask.config.merge(*dask.config.defaults)
    return {key: value for key, value in settings.items() if get(key) == get(key, config=defaults)}


def _local_arguments(most: int | None, adapt: Any) -> dict[str, Any]:
    from dask.system import CPU_COUNT

    arguments = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",  # Dask's default is every interface, whatever the host.
        "silence_logs": logging.ERROR,
        "preload": [_IGNORE_CTRL_C],
    }
    if most:
        shares = {"threads_per_worker": max(1, CPU_COUNT // most), "memory_limit": memory_limit() // most}
        arguments |= {"n_workers": adapt[0] if adapt else most, **shares}
    return arguments
