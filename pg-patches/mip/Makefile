# Builds with PGXS, against a server that has the patches: make [PG_CONFIG=...] && make install

PG_CONFIG ?= pg_config
here := $(dir $(firstword $(MAKEFILE_LIST)))
VPATH = $(here)

EXTENSION = mip
MODULE_big = mip
DATA_built = mip--1.0.sql mip--1.0--1.1.sql
OBJS = $(patsubst $(here)src/%.c,%.o,$(wildcard $(here)src/*.c))
vpath %.c $(here)src

# Only for tests: a setting that kills the server in the middle of a commit.
ifdef CRASH_POINTS
PG_CPPFLAGS = -DMIP_CRASH_POINTS
endif

override with_llvm = no

PGXS := $(shell "$(PG_CONFIG)" --pgxs)
include $(PGXS)

$(OBJS): $(wildcard $(here)src/*.h)

# A database without the patches has the same tables.
mip--1.0.sql: $(here)sql/outcomes.sql $(here)sql/siblings.sql
	cat $^ >$@

mip--1.0--1.1.sql: $(here)sql/takeovers.sql $(here)sql/siblings-2.sql
	cat $^ >$@
