"""Readers, ensembles, and the engines that run their networks."""
