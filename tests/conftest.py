import atexit
import re

import pytest
from hypothesis import settings
from support import SLOW_TARGETS

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

# Any test of a heavy engine is slow, whichever file it is in. Others carry the mark themselves.
SLOW = re.compile(
    "spark|clickhouse|mariadb|postgres|libreoffice|cortex|atmega|thousand|browser|test_large_tables"
    "|command_examples|importers.*every_target"
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        target = item.callspec.params.get("target") if hasattr(item, "callspec") else None
        if SLOW.search(item.nodeid) or target in SLOW_TARGETS:
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    """A worker is killed soon after it has finished, which would leave its servers running."""
    if hasattr(session.config, "workerinput"):
        atexit._run_exitfuncs()
