/* Searched last: some builds of PostgreSQL include this header, which current glibc lacks. */
#include <locale.h>
