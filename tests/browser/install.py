"""Makes sure that there is a browser to test with."""

import os
import platform
import shutil
import subprocess
import sys

from tests.browser.hosting import SHELL, browser_on_path


def commands():
    linux = sys.platform == "linux"
    # Debian's own build comes through the machine's mirror, where Playwright's download may not.
    if linux and os.geteuid() == 0 and platform.freedesktop_os_release()["ID"] == "debian":
        wanted = [name for name in ("chromium", SHELL) if not shutil.which(name)]
        return [["apt-get", "update"], ["apt-get", "install", "--yes", *wanted]] if wanted else []
    playwright = [sys.executable, "-m", "playwright", "install", "chromium"]
    return [] if browser_on_path() else [[*playwright, "--with-deps"] if linux else playwright]


if __name__ == "__main__":
    for command in commands():
        subprocess.run(command, check=True)
