"""From a specification to draws: exactly where that is possible, otherwise by NUTS on a compiled kernel."""
