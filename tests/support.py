"""What tests share: a missing engine or library skips on a user's machine and fails under CI."""

import importlib
import os

import pytest

import logit2code as l2c


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def need(module):
    try:
        return importlib.import_module(module)
    except ImportError:
        unavailable(f"{module} is not installed")


def assert_verified(export, data=None, engine=None):
    report = l2c.verify(export, data, engine)
    if not report.ran:
        unavailable(str(report))
    assert report.ok, str(report)
    assert report.rows > 0
    return report
