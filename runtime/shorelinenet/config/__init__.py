"""The boat file and calibration files."""
