"""The package's version, for results to quote."""

from importlib.metadata import PackageNotFoundError, version

try:
    PACKAGE_VERSION = version("callbreak-env")
except PackageNotFoundError:  # a copy of the source that was never installed
    PACKAGE_VERSION = "0+unknown"
