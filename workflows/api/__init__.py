"""The routes for workflows, missions, runs and events."""
