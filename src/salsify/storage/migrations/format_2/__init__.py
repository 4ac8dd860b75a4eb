"""From format 1 to format 2: a module for each part of salsify whose stored types changed."""
