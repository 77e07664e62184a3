"""One small runner for each engine. Tests and benchmarks use these same runners."""
