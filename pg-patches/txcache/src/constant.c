/*
 * constant.c
 *		Changes one of the server's constant tables of functions, where it has no hook.
 */
#include "postgres.h"

#include <sys/mman.h>
#include <unistd.h>

#include "constant.h"

/* Has the kernel copy a byte onto itself, which fails cleanly on a protected page. */
static bool
is_writable(void *address)
{
	int			ends[2];
	bool		writable;

	if (pipe(ends) != 0)
		return true;
	writable = write(ends[1], address, 1) != 1 || read(ends[0], address, 1) == 1;
	close(ends[0]);
	close(ends[1]);
	return writable;
}

/* For the postmaster.  False, with errno set, if a security policy forbids it. */
bool
txc_overwrite_constant(const void *target, const void *source, size_t size)
{
	void	   *address = unconstify(void *, target);
	uintptr_t	page = (uintptr_t) address & ~((uintptr_t) sysconf(_SC_PAGESIZE) - 1);
	size_t		length = (uintptr_t) address + size - page;
	bool		was_writable = is_writable(address);

	if (mprotect((void *) page, length, PROT_READ | PROT_WRITE) != 0)
		return false;
	memcpy(address, source, size);

	/* Without RELRO the page is shared with variables, and must stay writable. */
	if (!was_writable)
		(void) mprotect((void *) page, length, PROT_READ);
	return true;
}
