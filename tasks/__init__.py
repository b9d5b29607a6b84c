"""Reading data, training and scoring on Dask, and the model registry."""
