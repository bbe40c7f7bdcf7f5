"""Agents and servers that the tests run, in their own process or in a new one."""

import gc

gc.set_threshold(50_000)  # the frameworks load much sooner
