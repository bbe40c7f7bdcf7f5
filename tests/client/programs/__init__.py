"""Agents and servers that the tests run, in their own process or in a new one."""
