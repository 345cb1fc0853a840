"""A pattern that is compiled late could be broken without anyone noticing."""

import re
import subprocess
import sys

from hindsight_core.text.patterns import regex

# The client imports every module that has such patterns.
COMPILE_ALL = """
import gc, hindsight_core.client
from hindsight_core.text.patterns import _Deferred
print(len([one.groups for one in gc.get_objects() if type(one) is _Deferred]))
"""


def test_every_deferred_pattern_compiles():
    assert int(subprocess.check_output([sys.executable, "-c", COMPILE_ALL])) > 100


def test_it_keeps_its_flags():
    assert regex("a+", re.IGNORECASE).findall("bAa") == ["Aa"]
