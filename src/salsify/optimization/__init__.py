"""Newton's method and the linear algebra of its steps, for any likelihood."""
