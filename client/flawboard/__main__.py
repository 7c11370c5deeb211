import shutil
import sys
import sysconfig

from flawboard.cli import main

NO_COMMAND = (
    "The `flawboard` command is missing. The client and the full install share it, so uninstalling either removes it. "
    "To get it back, repeat your install line with --force-reinstall --no-deps."
)

if __name__ == "__main__":
    folders = [None, *(sysconfig.get_path("scripts", scheme) for scheme in sysconfig.get_scheme_names())]
    if not any(shutil.which("flawboard", path=folder) for folder in folders):
        print(NO_COMMAND, file=sys.stderr)
    main()
