"""What an action is, and how it reaches the world.

Owns the action catalogue, executions and their leases, sources, connections and consent, and the one way out to
the network. Each service has a folder.
"""
