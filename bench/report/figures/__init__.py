"""Each figure is one function from a query's rows to a matplotlib figure."""
