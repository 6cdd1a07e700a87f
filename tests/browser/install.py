"""Makes sure that there is a browser to test with."""

import os
import platform
import subprocess
import sys

from tests.browser.hosting import browser_on_path


def commands():
    if browser_on_path():
        return []
    playwright = [sys.executable, "-m", "playwright", "install", "chromium"]
    if sys.platform != "linux":
        return [playwright]
    # Debian's own build comes through the machine's mirror, where Playwright's download may not.
    if os.geteuid() == 0 and platform.freedesktop_os_release()["ID"] == "debian":
        return [["apt-get", "update"], ["apt-get", "install", "--yes", "chromium"]]
    return [[*playwright, "--with-deps"]]


if __name__ == "__main__":
    for command in commands():
        subprocess.run(command, check=True)
