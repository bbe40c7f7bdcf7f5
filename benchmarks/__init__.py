"""Speed and fault runs. docs/performance.md has the method and the results."""
