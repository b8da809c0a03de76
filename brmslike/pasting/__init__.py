"""R code with a call of brm(), read and never run."""
