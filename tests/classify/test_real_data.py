"""Floors on the public corpora, a little under the figures in the docs."""

import audiolect


def test_units_on_esc10(real_data):
    assert audiolect.evaluate(real_data / "esc10/clips.csv", folds="fold", method="units").accuracy >= 0.8


def test_domains_on_esc10(real_data):
    assert audiolect.evaluate(real_data / "esc10/clips.csv", folds="fold", method="domains").accuracy >= 0.82
