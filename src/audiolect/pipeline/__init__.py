"""The way of a recording through a command: inputs, the one loop, models and their tiers."""
