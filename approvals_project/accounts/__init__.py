"""Signing in, invitations, tokens and switching workspace."""
