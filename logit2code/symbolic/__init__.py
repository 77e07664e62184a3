"""From a model's terms to sympy expressions that any target can print."""
