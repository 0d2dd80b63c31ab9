"""Floors on the public corpora, a little under the figures in the docs."""

import audiolect


def test_the_default_on_esc10(real_data):
    result = audiolect.evaluate(real_data / "esc10/clips.csv", folds="fold")
    assert result.accuracy >= 0.925
    assert result.calibration_error < 0.07


def test_units_on_esc10(real_data):
    assert audiolect.evaluate(real_data / "esc10/clips.csv", folds="fold", method="units").accuracy >= 0.8


def test_domains_on_esc10(real_data):
    assert audiolect.evaluate(real_data / "esc10/clips.csv", folds="fold", method="domains").accuracy >= 0.82
