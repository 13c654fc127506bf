# The library that the benchmark `slow-disk` preloads.

$(BUILD)/tests/bench/bench: | $(BUILD)/tests/bench/slow_disk.so

$(BUILD)/tests/bench/slow_disk.so: tests/bench/preload/slow_disk.c tests/bench/preload/slow_disk.h \
		$(BUILD)/flags
	$(call say,link) $(filter-out -fPIE,$(COMPILE)) -fPIC -shared -o $@ $<
