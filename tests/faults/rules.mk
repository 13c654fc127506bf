# The faulty build: bursar's own objects, with the wrappers of seams/ between them.

FAULTY := $(BUILD)/tests/faults/bursar
FAULT_SEAMS := $(wildcard tests/faults/seams/*.c)
FAULT_TESTS := $(call programs,tests/faults/*_test.c)

$(FAULTY): $(call objects,$(SOURCES) $(FAULT_SEAMS)) $(BUILD)/sources
	$(call say,link) $(LINK) -o $@ $(filter %.o,$^) -l:liblmdb.a $(LIBRARIES) \
		$$(sed -n 's/^WRAP(\(.*\));$$/-Wl,--wrap=\1/p' $(FAULT_SEAMS))

$(FAULT_TESTS): $(call objects,$(filter-out %_test.c,$(wildcard tests/faults/*.c))) | $(FAULTY)
