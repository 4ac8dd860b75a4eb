"""A cluster that listens on loopback alone, with no dashboard."""

from contextlib import contextmanager

from distributed import Client, LocalCluster


@contextmanager
def local_client(**options):
    with (
        LocalCluster(
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **options,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client
