"""Trains with the driver, scheduler, workers and S3 server each in a network namespace, 1 ms apart.

Needs root, `minio`, and Debian's iproute2, vde-switch and vde-wirefilter. The namespaces are joined only to
each other.
"""

import os
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack

import pandas as pd
import s3fs
from common import generated

from hedgerow.ensemble import AdaBoostClassifier, BaggingClassifier, RealAdaBoostClassifier
from hedgerow.tasks import fit, open_cluster

HOSTS = {
    name: f"10.77.0.{i}" for i, name in enumerate(["driver", "scheduler", "s3", "worker1", "worker2"], 1)
}
SCHEDULER = f"tcp://{HOSTS['scheduler']}:8786"
DELAY = "LR1"  # 1 ms out of each host, and none into it.


class Network(ExitStack):
    """Each host's link passes through a delay on its way to one switch."""

    def build(self) -> None:
        self.folder = self.enter_context(tempfile.TemporaryDirectory())
        for host in ("switch", *HOSTS):
            subprocess.run(["ip", "netns", "add", self.name(host)], check=True)
            self.callback(subprocess.run, ["ip", "netns", "delete", self.name(host)])
        self.ip("switch", "link add hub up type bridge")
        for host, address in HOSTS.items():
            self.ip(
                "switch",
                f"link add {host}-br up type bridge",
                f"link add {host} up master {host}-br type veth peer eth0 netns {self.name(host)}",
                *(f"tuntap add {host}-{end} mode tap" for end in "ab"),
                f"link set {host}-a master {host}-br up",
                f"link set {host}-b master hub up",
            )
            self.ip(host, f"address add {address}/24 dev eth0", "link set eth0 up", "link set lo up")
            plug = f"{self.folder}/{host}.plug"
            self.start("switch", "vde_switch", "--nostdin", "--hub", "--tap", f"{host}-a", "--sock", plug)
            while not os.path.exists(f"{plug}/ctl"):
                time.sleep(0.05)
            self.start("switch", "wirefilter", "-v", f"{plug}:tap://{host}-b", "-d", DELAY)

    def name(self, host: str) -> str:
        return f"hedgerow-{os.getpid()}-{host}"

    def ip(self, host: str, *commands: str) -> None:
        subprocess.run(
            ["ip", "-n", self.name(host), "-batch", "-"], input="\n".join(commands), text=True, check=True
        )

    def start(self, host: str, *command: str, quiet: bool = True) -> subprocess.Popen:
        output = subprocess.DEVNULL if quiet else None
        process = subprocess.Popen(
            ["ip", "netns", "exec", self.name(host), *command],
            stdin=subprocess.PIPE,
            start_new_session=True,
            stdout=output,
            stderr=output,
            env=os.environ | {"TMPDIR": tempfile.mkdtemp(dir=self.folder)},
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process


def round_trip_milliseconds() -> float:
    times = []
    for _ in range(21):
        began = time.perf_counter()
        socket.create_connection((HOSTS["s3"], 9000), 5).close()
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


def drive() -> None:
    with open_cluster(SCHEDULER) as client:
        client.wait_for_workers(2, timeout=120)
        round_trip = round_trip_milliseconds()
        print(f"round trip {round_trip:.1f} ms; workers {sorted(client.nthreads())}")
        assert round_trip >= 2, "the links have no delay"
        s3fs.S3FileSystem().mkdir("tables")
        parts = [generated(30_000, seed) for seed in range(4)]
        for number, part in enumerate(parts):
            part.to_parquet(f"s3://tables/rows/part.{number}.parquet")
        table = pd.concat(parts)
        models = (
            BaggingClassifier(n_estimators=4),
            AdaBoostClassifier(n_estimators=3),
            RealAdaBoostClassifier(n_estimators=20),
        )
        for model in models:
            expected, began = model.fit(table.drop(columns="y"), table.y).digest_, time.monotonic()
            fit(model, "s3://tables/rows", "y", client=client, checkpoint="s3://tables/checkpoints")
            print(
                f"{model}: {time.monotonic() - began:.1f} s, {model.digest_[:12]}, in memory {expected[:12]}"
            )
            assert model.digest_ == expected


def main() -> int:
    secret = secrets.token_hex(16)
    os.environ.update(
        MINIO_ROOT_USER="hedgerow",
        MINIO_ROOT_PASSWORD=secret,
        MINIO_UPDATE="off",
        MINIO_BROWSER="off",
        MINIO_CALLHOME_ENABLE="off",
        AWS_ACCESS_KEY_ID="hedgerow",
        AWS_SECRET_ACCESS_KEY=secret,
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ENDPOINT_URL=f"http://{HOSTS['s3']}:9000",
    )
    with Network() as network:
        network.build()
        network.start(
            "s3", "minio", "server", f"{network.folder}/objects", "--address", f"{HOSTS['s3']}:9000"
        )
        worker = ["worker", SCHEDULER, "--nthreads=1", "--no-nanny"]
        for host, command in {"scheduler": ["scheduler"], "worker1": worker, "worker2": worker}.items():
            addresses = f"--host={HOSTS[host]}", "--dashboard-address=127.0.0.1:0"
            network.start(host, sys.executable, "-m", "dask", *command, *addresses)
        return network.start("driver", sys.executable, __file__, "drive", quiet=False).wait(900)


if __name__ == "__main__":
    sys.exit(drive() if sys.argv[1:] == ["drive"] else main())
