/** JDBC objects that forward, and hand each statement to a session. Not public API. */
@NullMarked
package dev.txcache.internal.wrapper;

import org.jspecify.annotations.NullMarked;
