"""Work on Dask: many fits on a cluster, and frames whose rows are in partitions. Dask loads only when it is used."""
