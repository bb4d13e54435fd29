# The browser game's checks. They need Node 20 or later, and on PATH `chromium`, `firefox-esr` (or `firefox`),
# `WebKitWebDriver` and `xvfb-run`.
.PHONY: test-web

test-web: $(READY) node_modules/.package-lock.json
	npm run --silent check
	$(BIN)/pytest -q -n 2 tests/web

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --no-audit --no-fund
