/** Real processes, the faults that befall them, and the checker of what they have read. */
@NullMarked
package dev.txcache.harness.chaos;

import org.jspecify.annotations.NullMarked;
