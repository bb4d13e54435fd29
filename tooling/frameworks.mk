# `make test-frameworks` runs every example. The frameworks' pins conflict, so each file in
# tooling/frameworks gets an environment, which sees through to .venv for torch and all else it does not pin.
SITE_PACKAGES = -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
PYTEST = bin/python -m pytest -q
LOOPBACK = sh tooling/frameworks/loopback.sh
OLDEST_TESTS = tests/envs tests/integrations/test_sb3.py tests/integrations/test_examples.py

.venv-%/.ready: tooling/frameworks/%.txt $(READY)
	$(PYTHON) -m venv --clear --without-pip .venv-$*
	echo "import site; site.addsitedir('$$($(BIN)/python $(SITE_PACKAGES))')" \
		> "$$(.venv-$*/bin/python $(SITE_PACKAGES))/project.pth"
	.venv-$*/bin/python -m pip install --quiet --no-compile --no-warn-conflicts -c constraints.txt -r $<
	touch $@

.PHONY: test-frameworks
test-frameworks: $(READY) .venv-newest/.ready .venv-rllib/.ready .venv-agilerl/.ready
	.venv-newest/$(PYTEST) tests/integrations/test_examples.py tests/frameworks/test_tianshou.py tests/frameworks/test_torchrl.py
	$(LOOPBACK) .venv-rllib/$(PYTEST) $(OLDEST_TESTS) tests/frameworks/test_rllib.py
	$(LOOPBACK) .venv-agilerl/$(PYTEST) tests/frameworks/test_agilerl.py
