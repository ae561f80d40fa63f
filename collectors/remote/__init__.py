"""Collecting on one host for a server on another: the buffer, the clock and the delivery."""
