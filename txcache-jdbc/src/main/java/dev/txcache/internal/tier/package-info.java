/** Clients of the shared tier: TxCache's own servers, or Valkey or Redis. Not public API. */
@NullMarked
package dev.txcache.internal.tier;

import org.jspecify.annotations.NullMarked;
