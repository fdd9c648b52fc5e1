"""code-server with the packaged extension, and headless Chromium looking at it."""

import contextlib
import ctypes
import json
import os
import shutil
import socket
import subprocess

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

from editors.workstation import HOME, PATH, WORK
from harness.service import wait_for

CLONE_NEWNET = 0x40000000
PORT = 18080
SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "files.autoSave": "off",
    # Then a terminal's text is in the page.
    "terminal.integrated.gpuAcceleration": "off",
}
CHROMIUM_OPTIONS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                    "--disable-background-networking", "--disable-component-update",
                    "--disable-dev-shm-usage", "--window-size=1100,800")


@contextlib.contextmanager
def loopback_only():
    """Meanwhile this thread, and whatever it starts, has a network namespace of its own."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as usual:
        if libc.unshare(CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), "cannot make a network namespace")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True, env={"PATH": PATH})
            yield
        finally:
            assert libc.setns(usual.fileno(), CLONE_NEWNET) == 0


def _is_listening():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0


class VsCode(contextlib.ExitStack):
    """The server ends with the host."""

    def start(self, host, prefix, package):
        # It needs its own Node.js. Without a gallery it asks nobody for extensions.
        shell = host.shell(PATH=f"{prefix}/bin:{PATH}", EXTENSIONS_GALLERY="{}", SHELL="/bin/bash")
        host.write(f"{HOME}/.local/share/code-server/User/settings.json", json.dumps(SETTINGS))
        host.write(f"{HOME}/.bashrc", "PS1='$ '\n")
        shell.check("code-server", "--install-extension", package)
        server = shell.start("code-server", "--bind-addr", f"127.0.0.1:{PORT}", "--auth", "none",
                             "--disable-telemetry", "--disable-update-check", "--disable-workspace-trust",
                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.callback(server.wait)
        self.callback(server.kill)

        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for option in CHROMIUM_OPTIONS + (("--no-sandbox",) if os.geteuid() == 0 else ()):
            options.add_argument(option)
        self.browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.callback(self.browser.quit)
        self.browser.execute_cdp_cmd("Browser.grantPermissions",
                                     {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]})
        self._host = host
        wait_for(_is_listening)
        self.browser.get(f"http://127.0.0.1:{PORT}/?folder={WORK}")
        self.expect(".statusbar", "GPU: ")

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => each.innerText)"
        return [text.replace("\xa0", " ") for text in self.browser.execute_script(script, selector)]

    def expect(self, selector, words):
        """Waits for an element with these words, and returns its text."""
        return wait_for(lambda: next((text for text in self.texts(selector) if words in text), None),
                        lambda: (words, self.texts(selector) or self.texts("body")))

    def expect_service(self, running):
        words = "as they happen" if running else "No gpulibd service"
        wait_for(lambda: self.texts(f".statusbar [aria-label*='{words}']"), lambda: words)

    def expect_problems(self, *wanted):
        """Waits for exactly these rows in the Problems view, each a severity and some of its words."""
        def matches():
            rows = ".markers-panel .monaco-tl-contents:has(.marker-icon%s)"
            return self.texts(".markers-panel") and len(self.texts(rows % "")) == len(wanted) and all(
                words in "".join(self.texts(rows % f".{severity}")) for severity, words in wanted)

        wait_for(matches, lambda: self.texts(".markers-panel"))

    def press(self, *keys, holding=None):
        actions = webdriver.ActionChains(self.browser)
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            actions.send_keys(*keys).perform()

    def _pick(self, typed, row):
        self.press(Keys.F1)
        wait_for(lambda: self.texts(".quick-input-box input:focus"))
        self.press("a", holding=Keys.CONTROL)
        self.press(typed)
        self.expect(".quick-input-list .monaco-list-row.focused", row)
        self.press(Keys.ENTER)

    def run(self, command):
        self._pick(f">{command}", command)

    def edit(self, name, text):
        self._host.write(f"{WORK}/{name}", text)
        self._pick(f"{WORK}/{name}", name)
        self.expect(".tab.active", name)
        self.expect(".editor-instance .view-lines", text.split()[0])

    def go_to(self, line, column):
        self._pick(f":{line}:{column}", f"line {line}")

    def hover(self, words):
        self.run("Show or Focus Hover")
        return self.expect(".monaco-hover", words)

    def quick_fix(self):
        self.press(".", holding=Keys.CONTROL)
        self.expect(".action-widget .monaco-list-row.focused", "Type in a terminal")
        self.press(Keys.ENTER)

    def terminal(self, words):
        """Waits for the words in the terminal, and returns its text with the rows joined."""
        def screen():
            return "".join(self.texts(".terminal-wrapper.active .xterm-rows > div")).replace("\n", "")

        wait_for(lambda: words in screen(), screen)
        return screen()

    def save_picture(self, path):
        self.browser.save_screenshot(path)
