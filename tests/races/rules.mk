# ThreadSanitizer: on the ring and the board, and on the supervisor's threads in some system tests.

RACE_TESTS := $(call programs,tests/races/*_test.c)
RACED_SYSTEM_TESTS := $(call programs,$(patsubst %,tests/system/%_test.c,chaos signals api crash))

.PHONY: races run-races
races:
	@scripts/packages install build test
	@$(MAKE) $(ALL_CORES) run-races BUILD=$(BUILD)/races HARDENING= \
		CFLAGS='-O1 -g -fsanitize=thread'

run-races: $(RACED_SYSTEM_TESTS) $(RACE_TESTS)
	@scripts/run-tests $(BUILD)/logs $^

$(RACE_TESTS): %: %.o $(ARCHIVES)
	$(call say,link) $(LINK) -o $@ $^ -lcmocka $(LIBRARIES)

ifneq ($(filter -fsanitize=thread,$(CFLAGS)),)
$(BUILD)/bursar: $(BUILD)/tests/races/small_map.o
$(BUILD)/bursar: private LINK += -Wl,--wrap=mdb_env_set_mapsize
endif
