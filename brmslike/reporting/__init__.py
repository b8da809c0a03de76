"""A fit as a paper shows it: tables and equations."""
