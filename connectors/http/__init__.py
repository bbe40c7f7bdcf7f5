"""Any HTTP service: actions declared with `http`, and JSON sources."""
