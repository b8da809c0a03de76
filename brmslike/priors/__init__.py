"""Priors: Stan's notation, what each one addresses, and which prior every parameter ends up with."""
