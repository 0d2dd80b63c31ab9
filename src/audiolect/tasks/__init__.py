"""One function for each command. They take paths, and pass over the files that cannot be read."""
