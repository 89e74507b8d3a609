"""Each way of keeping a log, read as batches of columns."""
