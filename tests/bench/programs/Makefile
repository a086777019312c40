# The benchmark's own C programs. Run from the folder that is to hold them.
VPATH := $(dir $(MAKEFILE_LIST))
CFLAGS := -O2 -Wall -Wextra -D_GNU_SOURCE -pthread

all: busy-handler counting-handler counting-job delay-relay http-callers

counting-handler: ledger.h ../../../deploy/example/handlers/handler.c
busy-handler counting-job: ledger.h

%: %.c
	$(CC) $(CFLAGS) -o $@ $<
