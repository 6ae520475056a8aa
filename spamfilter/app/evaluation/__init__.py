"""Measure the engines on labelled mail, in memory. No store is ever written."""
