"""The code that runs inside the sandbox, beside the entry. The worker trusts nothing that it sends.

It is mounted under another name, in a runtime that may lack Flawboard and may be as old as Python 3.12. So it imports
only the standard library and numpy, and its own modules by relative names.
"""
