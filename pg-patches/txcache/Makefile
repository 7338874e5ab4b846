# Builds with PGXS: make [PG_CONFIG=/path/to/pg_config] && make install

PG_CONFIG ?= pg_config
here := $(dir $(firstword $(MAKEFILE_LIST)))
VPATH = $(here)

EXTENSION = txcache
MODULE_big = txcache
DATA = $(patsubst $(here)%,%,$(wildcard $(here)sql/txcache--*.sql))
OBJS = $(patsubst $(here)%.c,%.o,$(wildcard $(here)src/*.c $(here)src/*/*.c))
PG_CPPFLAGS = -I$(here)src -idirafter $(here)src/shim

# Nothing here gains from JIT inlining, and bitcode would make clang a prerequisite.
override with_llvm = no

PGXS := $(shell "$(PG_CONFIG)" --pgxs)
include $(PGXS)

# Binary distributions may name a compiler that only their build machine had.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))
endif

$(OBJS): $(wildcard $(here)src/*.h $(here)src/*/*.h) | folders

.PHONY: folders
folders:
	@mkdir -p $(sort $(dir $(OBJS)))
