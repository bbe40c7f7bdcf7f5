"""Who is who, what is allowed, and the proof.

Owns workspaces, people, agents and tokens; trust rules, policies and the verdict; the audit stream.
As the lowest app it also holds what all the others stand on: errors, JSON, jobs and the API's base.
"""
