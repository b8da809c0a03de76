"""Measurements behind docs/performance.md and docs/calibration.md. Run them from the project's root."""
