"""Shards, rounds and replicates on Dask workers."""
