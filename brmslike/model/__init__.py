"""From a specification to a `bambi.Model`, and from its graph to numbers. The only folder that imports Bambi."""
