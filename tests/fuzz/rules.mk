# The fuzzers: one program, which is told its target. What it learns is kept under the build folder
# for the next run, and so is an input that breaks it.

FUZZ_SECONDS ?= 20
FUZZ_SOURCES := $(filter-out %/main.c %_test.c,$(wildcard tests/fuzz/*.c))
FUZZ_TARGETS := $(shell sed -n 's/^const fuzz_target fuzz_\([a-z_]*\) =.*/\1/p' $(FUZZ_SOURCES))
FUZZ_WRAPS := $(shell sed -n 's/^WRAP(\(.*\));$$/-Wl,--wrap=\1/p' tests/fuzz/stand_ins.c)
FUZZ_RUNS := $(foreach name,$(FUZZ_TARGETS),$(if $(findstring $(or $(ONLY),$(name)),$(name)),fuzz-$(name)))
FUZZ_FOLDER = $(abspath $(BUILD))/runs/$*

.PHONY: fuzz run-fuzz $(FUZZ_RUNS)
fuzz:
	@CC=clang scripts/packages install fuzz
	@scripts/packages install build test
	@$(MAKE) $(ALL_CORES) --keep-going run-fuzz BUILD=$(BUILD)/fuzz CC=clang HARDENING= WARNINGS= \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

run-fuzz: $(or $(FUZZ_RUNS),no-such-target)

# msgpack-c asks for whatever memory a header declares, and copes with being refused.
$(FUZZ_RUNS): fuzz-%: $(BUILD)/tests/fuzz/fuzzer
	@mkdir -p $(FUZZ_FOLDER)/corpus
	@FUZZ_TARGET=$* FUZZ_CORPUS=$(FUZZ_FOLDER)/corpus TMPDIR=$(FUZZ_FOLDER) \
		ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=64 \
		$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -max_len=4096 -use_value_profile=1 \
		-artifact_prefix=$(FUZZ_FOLDER)/ $(FUZZ_FOLDER)/corpus >$(FUZZ_FOLDER)/log 2>&1 || \
		{ tail -n 60 $(FUZZ_FOLDER)/log; echo 'To repeat it: FUZZ_TARGET=$* $< FILE'; exit 1; }
	@echo "$*: $$(tail -n 1 $(FUZZ_FOLDER)/log)"

$(BUILD)/tests/fuzz/fuzzer: $(call objects,$(FUZZ_SOURCES) tests/fuzz/main.c) $(ARCHIVES)
	$(call say,link) $(LINK) -fsanitize=fuzzer $(FUZZ_WRAPS) -o $@ $^ -lcmocka $(LIBRARIES)

$(BUILD)/tests/fuzz/seeds_test: $(call objects,$(FUZZ_SOURCES))
$(BUILD)/tests/fuzz/seeds_test: private LINK += $(FUZZ_WRAPS)
