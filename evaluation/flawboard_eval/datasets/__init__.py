"""Datasets: their types, and the way from a folder of files to splits and downloads."""
