"""Trust that is earned: limits, spot checks, backtests, suggestions and flags."""
