/** TxCache without Spring. Start at {@link dev.txcache.TxCacheDataSource}. */
@NullMarked
package dev.txcache;

import org.jspecify.annotations.NullMarked;
