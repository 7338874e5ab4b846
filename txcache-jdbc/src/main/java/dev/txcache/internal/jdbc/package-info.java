/** The JDBC objects that run statements at a pin. Not public API. */
@NullMarked
package dev.txcache.internal.jdbc;

import org.jspecify.annotations.NullMarked;
