"""The fixed cast, and the real servers that tests talk to."""
