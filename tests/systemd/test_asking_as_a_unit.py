"""--unit against what systemd really gives a service."""

import json
import time


NAME = "libplug.so.1"
GOOD = "/opt/cuda 100%/lib"
SETTING = 'LD_LIBRARY_PATH=/opt/cuda 100%%/lib'
DROP_IN = f'[Service]\nEnvironment="{SETTING}"\n'
ETC = "/etc/systemd/system"
SLEEPER = "#include <unistd.h>\n__attribute__((destructor)) static void stay(void) { pause(); }"

# The unit's name, its own lines, and other files.
SERVICES = [
    ("bare", "", {}),
    ("quoted", f'Environment=A=1 "{SETTING}"', {}),
    ("unquoted", f"Environment={SETTING}", {}),
    ("continued", f"Environment=A=1 \\\n# why\n '{SETTING}'", {}),
    ("emptied", f'Environment="{SETTING}"\nEnvironment=', {}),
    ("unset", f'Environment="{SETTING}"\nUnsetEnvironment=LD_LIBRARY_PATH', {}),
    ("misplaced", f'[Unit]\nEnvironment="{SETTING}"', {}),
    ("file", "EnvironmentFile=-/etc/none\nEnvironmentFile=/etc/f.*",
     {"/etc/f.env": f"LD_LIBRARY_PATH='{GOOD}'\n"}),
    ("exported", "EnvironmentFile=/etc/e", {"/etc/e": f"export LD_LIBRARY_PATH='{GOOD}'\n"}),
    ("outranked", f'EnvironmentFile=/etc/o\nEnvironment="{SETTING}"', {"/etc/o": "LD_LIBRARY_PATH=/srv\n"}),
    ("a-b", "", {f"{ETC}/a-.service.d/1.conf": DROP_IN}),
    ("hidden", "", {f"{ETC}/hidden.service.d/1.conf": "[Service]\n",
                    "/usr/lib/systemd/system/hidden.service.d/1.conf": DROP_IN}),
    ("instance@lib", 'Environment="LD_LIBRARY_PATH=/opt/cuda 100%%/%i"', {}),
    ("relative", "WorkingDirectory=/opt/cuda 100%%\nEnvironment=LD_LIBRARY_PATH=lib", {}),
    ("closed", "User=nobody\nEnvironment=LD_LIBRARY_PATH=/srv/closed", {}),
    ("member", "User=nobody\nSupplementaryGroups=staff\nEnvironment=LD_LIBRARY_PATH=/srv/closed", {}),
    ("homeless", "ProtectHome=yes\nEnvironment=LD_LIBRARY_PATH=/root/lib", {}),
]


def ask(system, unit):
    return json.loads(system.root.gpulibctl("--json", "why", NAME, "--unit", unit).out)


def starts(system, unit):
    system.systemctl("reset-failed")
    return system.root.run("systemctl", "start", unit).status == 0


def follow_drop_in(system, unit):
    finding = ask(system, unit)["findings"][0]
    hint = next(hint for hint in finding["hints"] if "drop-in" in hint["summary"])
    system.root.paste(hint["commands"])
    assert starts(system, unit) and ask(system, unit)["verdict"] == "loads", hint
    return finding


def test_verdicts_and_drop_ins_hold(installed):
    system = installed
    system.program("/usr/local/bin/try-load")
    for directory in (GOOD, "/srv/closed", "/root/lib"):
        system.library(f"{directory}/{NAME}")
    system.root.check("sh", "-ec", "chgrp staff /srv/closed; chmod 750 /srv/closed")
    for unit, lines, files in SERVICES:
        system.write(f"{ETC}/{unit.replace('@lib', '@')}.service",
                     f"[Service]\nType=oneshot\nExecStart=try-load {NAME}\n{lines}\n")
        for path, text in files.items():
            system.write(path, text)
    system.systemctl("daemon-reload")

    truths = {unit: starts(system, unit) for unit, _, _ in SERVICES}
    answers = {unit: ask(system, unit) for unit in truths}
    assert {unit: answer["verdict"] == "loads" for unit, answer in answers.items()} == truths

    for unit in ("bare", "outranked", "emptied", "unset"):
        follow_drop_in(system, unit)

    system.remove(GOOD)
    assert "ProtectHome=" in follow_drop_in(system, "homeless")["summary"]


def test_running_service_is_asked_as_it_runs(installed):
    system = installed
    system.program("/usr/local/bin/stay", SLEEPER)
    system.library(f"{GOOD}/{NAME}")
    system.write(f"{ETC}/stay.service", "[Service]\nType=exec\nExecStart=/usr/local/bin/stay\n")
    system.systemctl("start", "stay")
    by_pid = system.root.ask("why", NAME, "--pid", system.show("MainPID", "stay"))
    assert "for stay.service alone, by a drop-in" in by_pid.hints[0]["summary"]

    # The kernel tells a start to a hundredth of a second.
    time.sleep(0.05)
    system.root.paste(by_pid.hints[0]["commands"][:-1])
    [finding] = ask(system, "stay")["findings"]
    assert finding["code"] == "restart-needed"
    system.root.paste(finding["hints"][0]["commands"])
    assert ask(system, "stay")["verdict"] == "loads"
