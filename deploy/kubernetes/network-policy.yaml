# Whoever reaches a Dask scheduler can run code on its workers: admit only this namespace and the operator.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dask
spec:
  podSelector:
    matchLabels: { dask.org/cluster-name: hedgerow }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: dask-operator }
