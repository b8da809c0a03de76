"""The call that fits a model, written for Python or for brms."""
