"""Counts of photons in both windows, before any photosensor or readout: what the counting noise models share."""
