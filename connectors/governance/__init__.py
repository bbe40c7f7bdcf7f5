"""The four built-in triggers: the only way an agent changes the workspace, and only a person approves them."""
