# Checks that need other versions than .venv has. Each gets an environment of its own, which sees through
# to .venv for torch and all else that it does not pin.
SITE_PACKAGES = -c 'import sysconfig; print(sysconfig.get_path("purelib"))' | tail -n 1
PYTEST = bin/python -m pytest -q
LOOPBACK = sh tooling/frameworks/loopback.sh
PINS = -c .venv/constraints.txt

define overlay
	$(BIN)/python -m venv --clear --without-pip $(@D)
	echo "import site; site.addsitedir('$$($(BIN)/python $(SITE_PACKAGES))')" \
		> "$$($(@D)/bin/python $(SITE_PACKAGES))/project.pth"
	$(@D)/bin/python -m pip install --quiet --no-compile --no-warn-conflicts $(1)
	touch $@
endef

.venv-%/.ready: tooling/frameworks/%.txt $(READY)
	$(call overlay,$(PINS) -r $<)

.venv-lowest/.ready: tooling/lowest.py $(READY)
	$(BIN)/python $< --keep torch > .venv/lowest.txt
	$(call overlay,$(PINS) -r .venv/lowest.txt)

.venv-lowest-torch/.ready: tooling/lowest.py $(READY)
	$(BIN)/python $< > .venv/lowest-torch.txt
	$(call overlay,-r .venv/lowest-torch.txt)

FRAMEWORKS = framework-newest framework-rllib framework-agilerl
.PHONY: setup-frameworks test-adapters $(FRAMEWORKS) test-lowest test-lowest-torch
setup-frameworks: .venv-newest/.ready .venv-rllib/.ready .venv-agilerl/.ready

# Each framework's adapter, and its examples.
test-adapters: $(FRAMEWORKS)
TESTS_newest = tests/frameworks/test_tianshou*.py tests/frameworks/test_torchrl*.py
TESTS_rllib = tests/frameworks/test_rllib*.py
TESTS_agilerl = tests/frameworks/test_agilerl*.py

$(FRAMEWORKS): framework-%: .venv-%/.ready
	$(LOOPBACK) .venv-$*/$(PYTEST) $(TESTS_$*)

# A test or two of each dependency. LOWEST_TESTS=tests runs the whole quick suite instead.
LOWEST_TESTS = tests/lowest tests/cli/test_commands.py tests/server/test_server.py tests/render \
	tests/bots/test_onnx_files.py tests/training/test_settings_file.py tests/records/test_minari.py \
	tests/observations/test_packed.py tests/integrations/test_jax.py

# Another numba must not overwrite the compiled code that .venv uses.
test-lowest test-lowest-torch: test-%: .venv-%/.ready
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-$*/numba $(LOOPBACK) .venv-$*/$(PYTEST) -m "not slow and not kills" $(LOWEST_TESTS)
