"""From a table to numbers: columns are checked, expressions evaluated, and terms coded and named by R's rules."""
