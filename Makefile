BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wpedantic -Werror -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wimplicit-fallthrough
MSGPACK := $(shell pkg-config --exists msgpack-c && echo msgpack-c || echo msgpack)
MODULES := lmdb libcurl $(MSGPACK) jansson libmicrohttpd libconfuse libcrypto libxxhash
COMPILE := -std=c11 -D_GNU_SOURCE -I. -pthread $(shell pkg-config --cflags $(MODULES))
LIBRARIES := $(shell pkg-config --libs $(MODULES)) -lev -lcsv -lunistring -lm -pthread

SOURCES := $(shell find core conf store shm gateway worker master cli -name '*.c')
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

$(BUILD)/bursar: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(OBJECTS:.o=.d)
