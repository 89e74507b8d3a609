"""The benchmark suite: every feature beside its fastest peer, in one run. See docs/benchmarks.md."""
