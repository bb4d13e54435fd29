"""The bots over HTTP. This package needs the extra `serve`."""
