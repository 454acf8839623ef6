"""Chat logs."""
