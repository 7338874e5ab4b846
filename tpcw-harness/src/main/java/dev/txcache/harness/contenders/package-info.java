/** The same Spring application under each kind of cache. */
@NullMarked
package dev.txcache.harness.contenders;

import org.jspecify.annotations.NullMarked;
