"""The steps, by family. Each is a function that trains it, and returns what was learnt."""
