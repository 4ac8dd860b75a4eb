"""From the user's frame to the rows and columns that a model is fitted to."""
