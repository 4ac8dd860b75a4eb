"""What every other package stands on: errors, argument checks, arrays, random streams, threads and printing."""
