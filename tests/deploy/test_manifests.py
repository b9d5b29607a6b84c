"""No container engine is needed: each file is put through its own tool and schema."""

import json
import os
import shlex
import shutil
import subprocess
from importlib.metadata import distribution
from pathlib import Path

import dask.config
import jsonschema
import kubernetes_validate
import prefect.settings
import pytest
import yaml
from public_data import require

from hedgerow.flows.settings import load_settings
from hedgerow.tasks.cluster.connect import _FEWER_TIMERS

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
PASSWORDS = {"POSTGRES_PASSWORD": "first", "PREFECT_PASSWORD": "second", "S3_PASSWORD": "third"}
CRDS = "dask_kubernetes/operator/deployment/helm/dask-kubernetes-operator/crds"


def compose_config(passwords):
    tool = require(shutil.which("docker-compose"), "docker-compose")
    command = [tool, "--env-file", os.devnull, "-f", DEPLOY / "compose.yaml", "config", "--format", "json"]
    return subprocess.run(command, env=passwords, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    done = compose_config(PASSWORDS)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.fixture(scope="module")
def resources():
    kubectl = require(shutil.which("kubectl"), "kubectl")
    rendered = subprocess.check_output([kubectl, "kustomize", DEPLOY / "kubernetes"])
    return {resource["kind"]: resource for resource in yaml.safe_load_all(rendered)}


@pytest.mark.parametrize("absent", PASSWORDS)
def test_compose_has_no_default_password(absent):
    done = compose_config({name: value for name, value in PASSWORDS.items() if name != absent})
    assert done.returncode != 0
    assert absent in done.stderr


def test_compose_publishes_only_prefect_and_s3_and_only_on_loopback(services):
    published = {
        (name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])
    }
    assert published == {("prefect", "127.0.0.1"), ("s3", "127.0.0.1")}


def test_compose_sets_only_settings_that_prefect_has(services):
    given = {name for service in services.values() for name in service.get("environment", {})}
    given |= {word.partition("=")[0] for word in (DEPLOY / "Dockerfile").read_text().split()}
    assert [
        name for name in given if name.startswith("PREFECT_") and not hasattr(prefect.settings, name)
    ] == []


def test_compose_worker_has_valid_settings(services, monkeypatch):
    worker = services["prefect-worker"]
    for name, value in worker["environment"].items():
        monkeypatch.setenv(name, value)
    (volume,) = worker["volumes"]
    assert volume["target"] == worker["environment"]["HEDGEROW_CONFIG"]
    assert load_settings(volume["source"]).cluster.address == "tcp://dask-scheduler:8786"


def test_image_has_the_timers_of_a_local_cluster():
    words = (DEPLOY / "Dockerfile").read_text().split()
    given = dask.config.collect_env(dict(word.split("=") for word in words if word.startswith("DASK_")))
    assert {name: dask.config.get(name, config=given) for name in _FEWER_TIMERS} == _FEWER_TIMERS


def test_image_copies_files_that_exist_and_are_in_its_context():
    context = {
        line[1:] for line in (DEPLOY / "Dockerfile.dockerignore").read_text().split() if line[0] == "!"
    }
    copies = [
        shlex.split(line) for line in (DEPLOY / "Dockerfile").read_text().splitlines() if line[:4] == "COPY"
    ]
    sources = {source for words in copies if not words[1].startswith("--from") for source in words[1:-1]}
    assert sources == context
    assert all((ROOT / source).exists() for source in sources)


def closed(schema):
    """Kubernetes drops fields that a CRD does not know. Here they are errors."""
    if isinstance(schema, dict):
        schema = {key: closed(value) for key, value in schema.items()}
        if schema.get("type") == "object" and "properties" in schema:
            schema.setdefault("additionalProperties", False)
    return schema


def test_dask_cluster_matches_the_operators_schema(resources):
    crd = Path(distribution("dask-kubernetes").locate_file(f"{CRDS}/daskcluster.yaml")).read_text()
    (version,) = yaml.load(crd, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["spec"]["versions"]
    schema = closed(version["schema"]["openAPIV3Schema"]["properties"]["spec"])
    cluster = resources["DaskCluster"]
    assert cluster["apiVersion"] == f"kubernetes.dask.org/{version['name']}"
    jsonschema.Draft4Validator(schema).validate(cluster["spec"])


@pytest.mark.parametrize("kind", ["Deployment", "NetworkPolicy"])
def test_other_resources_match_kubernetes_schemas(resources, kind):
    assert kubernetes_validate.validate(resources[kind], "1.33", strict=True)


def test_every_pod_runs_the_one_image(resources):
    cluster = resources["DaskCluster"]["spec"]
    pods = [cluster["scheduler"], cluster["worker"], resources["Deployment"]["spec"]["template"]]
    images = {container["image"] for pod in pods for container in pod["spec"]["containers"]}
    assert images == {"registry.example.com/hedgerow:0.1.0"}
