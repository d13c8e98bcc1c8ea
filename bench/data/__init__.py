"""Read data files into a typed table, check the data, and download data sets."""
