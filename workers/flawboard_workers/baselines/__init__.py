"""Baseline recipes. They need no Django, and all but the texture-adaptive detector need the `baselines` extra."""
