/*
 * wall_clock.c
 *		Preloaded into a process, adds to its wall clock the seconds that stand in
 *		the file named by CHAOS_CLOCK.  The machine's own clock is left alone.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static int	(*real_clock) (clockid_t, struct timespec *);
static volatile int64_t *offset;

__attribute__((constructor))
static void
attach(void)
{
	const char *path = getenv("CHAOS_CLOCK");
	int			file = path == NULL ? -1 : open(path, O_RDONLY);

	if (file < 0 || (offset = mmap(NULL, sizeof(*offset), PROT_READ, MAP_SHARED, file, 0)) == MAP_FAILED)
		abort();
	close(file);
}

int
clock_gettime(clockid_t clock, struct timespec *now)
{
	int			status;

	if (real_clock == NULL)
		real_clock = dlsym(RTLD_NEXT, "clock_gettime");
	status = real_clock(clock, now);
	if (offset != NULL && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE))
		now->tv_sec += *offset;
	return status;
}

int
gettimeofday(struct timeval *now, void *zone)
{
	struct timespec fine;

	clock_gettime(CLOCK_REALTIME, &fine);
	*now = (struct timeval) {fine.tv_sec, fine.tv_nsec / 1000};
	return 0;
}

time_t
time(time_t *now)
{
	struct timespec fine;

	clock_gettime(CLOCK_REALTIME, &fine);
	if (now != NULL)
		*now = fine.tv_sec;
	return fine.tv_sec;
}
