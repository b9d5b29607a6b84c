"""Shards on workers.

Each worker has a `Holder` for each training, which reads partitions and keeps a share of the encoded rows.
The driver gives orders to a `Team` of holders: Dask actors, or a single holder in its own process.
A `Table` leads the team from files to shards, and back to shards after workers have left or joined.
"""
