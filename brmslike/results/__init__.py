"""Everything after the fit: summaries, predictions, criteria, hypotheses and saved fits."""
