"""The programs' verbs and flags, found otherwise than the man pages and completions find them."""

import re
import subprocess
from functools import cache

from .paths import BIN, REPOSITORY

PROGRAMS = ("dispatch", "queue-work", "queue-schedule", "queue-ctl")

VERB_TABLES = {
    "queue-ctl": ("ctl/verbs/verbs.def", r"^VERB\((\w+)\)"),
    "queue-schedule": ("schedule/main.c", r"^    \{verb_(\w+),"),
}


def verbs_of(program: str) -> list[str]:
    if program not in VERB_TABLES:
        return []
    path, pattern = VERB_TABLES[program]
    verbs = re.findall(pattern, (REPOSITORY / path).read_text(), re.MULTILINE)
    assert verbs, f"{path} no longer lists the verbs of {program}"
    return [verb.replace("_", "-") for verb in verbs]


@cache
def flags_of(program: str, *verb: str) -> dict[str, str]:
    """Each long flag, and the name of its value or ""."""
    usage = subprocess.check_output([BIN / program, *verb, "--usage"], text=True)
    flags = dict(re.findall(r"\[(--[a-z-]+)(?:=(\S+))?\](?=\s)", usage))
    assert "--redis" in flags, usage
    return flags
