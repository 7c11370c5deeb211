"""Stands in for the package, so that a notebook can import it without the restart that a .pth file needs."""

import runpy

import flawboard_client

if __name__ == "__main__":
    runpy.run_module("flawboard.__main__", run_name="__main__")
else:
    flawboard_client.load(__name__)
