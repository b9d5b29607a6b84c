# A Dask cluster under the Dask operator, and a Prefect worker that uses it. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hedgerow
resources:
  - dask.yaml
  - prefect-worker.yaml
  - network-policy.yaml
images:
  - name: hedgerow
    newName: registry.example.com/hedgerow
    newTag: 0.1.0
