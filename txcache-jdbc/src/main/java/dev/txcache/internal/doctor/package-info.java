/** What {@code ./txcache doctor} runs. Not public API. */
@NullMarked
package dev.txcache.internal.doctor;

import org.jspecify.annotations.NullMarked;
