"""Many training runs, on this machine's cores or a Dask cluster."""
