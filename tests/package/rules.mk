# The package, the units, the manuals and the metrics, before the tools of those who use them.

PACKAGE_TESTS := $(call programs,tests/package/*_test.c)
PROMTOOL := $(or $(shell command -v promtool),$(BUILD)/tools/promtool)

.PHONY: check-package run-check-package
check-package:
	@scripts/packages install build test deb package
	@$(MAKE) $(ALL_CORES) run-check-package

run-check-package: $(PACKAGE_TESTS) $(PROMTOOL) pack-deb
	@PATH="$(abspath $(dir $(PROMTOOL))):$$PATH" CHECKOUT='$(CURDIR)' PACKAGES=$(abspath $(BUILD)) \
		scripts/run-tests $(BUILD)/package-logs $(PACKAGE_TESTS)

$(PACKAGE_TESTS): %: %.o $(ARCHIVES) | $(BUILD)/bursar
	$(call say,link) $(LINK) -o $@ $^ -lcmocka $(LIBRARIES)

# Debian ships promtool with the server, which installing would start. So it is only unpacked.
$(BUILD)/tools/promtool:
	$(call say,fetch) cd $(@D) && apt-get -qq download prometheus && \
		dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components=3 ./usr/bin/promtool
	@rm $(@D)/prometheus_*.deb
