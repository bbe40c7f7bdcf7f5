"""The pages for workflows and runs."""
