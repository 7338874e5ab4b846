/**
 * Turning arguments into keys, and results into values that no caller can alter. Not public API.
 */
@NullMarked
package dev.txcache.internal.value;

import org.jspecify.annotations.NullMarked;
