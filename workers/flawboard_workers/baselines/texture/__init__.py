"""The texture-adaptive detector of full-length warp and weft streaks. See docs/explanation/texture-adaptive.md."""
