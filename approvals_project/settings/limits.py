"""Limits that stop a runaway agent, set well above real use. Each is answered with 429."""

from approvals_project.settings.environment import env

COUNTERSIGN_TOKEN_RATE = env.int("COUNTERSIGN_TOKEN_RATE", default=12_000)  # requests a minute, in each web process
COUNTERSIGN_LINK_RATE = env.int("COUNTERSIGN_LINK_RATE", default=600)  # the same, for one address that opens links
COUNTERSIGN_MAX_PENDING = env.int("COUNTERSIGN_MAX_PENDING", default=20_000)  # open items of one agent
