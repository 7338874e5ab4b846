/*
 * refuse_mprotect.c
 *		For tests: with LD_PRELOAD, stands in for a security policy that forbids
 *		making memory writable.
 */
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int
mprotect(void *address, size_t length, int protection)
{
	if (protection & PROT_WRITE)
	{
		errno = EACCES;
		return -1;
	}
	return syscall(SYS_mprotect, address, length, protection);
}
