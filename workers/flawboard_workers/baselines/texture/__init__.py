"""The texture-adaptive detector of full-length warp and weft streaks. See docs/texture-adaptive.md."""
