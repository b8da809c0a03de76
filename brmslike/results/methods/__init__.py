"""The methods of `Fit`, by topic. Each hands its work to the modules of `results`."""
