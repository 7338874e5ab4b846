/** Why a call is not cached, and what a user can do about it. Not public API. */
@NullMarked
package dev.txcache.internal.reason;

import org.jspecify.annotations.NullMarked;
