"""Labelled stretches of time, as annotation tools store them."""
