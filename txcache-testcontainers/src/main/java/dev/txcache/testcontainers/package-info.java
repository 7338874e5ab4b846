/** Containers for an application's own tests, on Testcontainers 1.21 or 2. */
@NullMarked
package dev.txcache.testcontainers;

import org.jspecify.annotations.NullMarked;
