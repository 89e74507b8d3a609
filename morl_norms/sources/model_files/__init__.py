"""Models in the files that Storm reads: PRISM, JANI, DRN and UMB."""
