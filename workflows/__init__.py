"""Work of several steps, and the files that configure a workspace.

Owns workflows and their versions, missions and runs; the engine, its steps and triggers; and `apply`.
"""
