"""What several tests do."""

import random
import re
import string


def plant_key(machine, name):
    """Writes a made-up AWS key id to a file of the project, and returns it."""
    key = "AKIA" + "".join(random.choices(string.ascii_uppercase + "234567", k=16))
    machine.write(name, f"before\nid {key}\nafter\n")
    return key


def approve(machine, told, options=""):
    """Does as a message advises."""
    machine.callward(f"{re.search(r'callward (approvals approve [0-9a-f]+)', told)[1]} {options}")
