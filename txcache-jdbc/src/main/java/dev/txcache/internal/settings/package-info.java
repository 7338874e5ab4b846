/** A cache's settings, and the reading of durations and sizes as users write them. */
@NullMarked
package dev.txcache.internal.settings;

import org.jspecify.annotations.NullMarked;
