"""SQL's functions and operators. `registry` says how to add one; each other module is a family of them."""
