/** A benchmark's results, and the forms in which they are shown and kept. */
@NullMarked
package dev.txcache.harness.report;

import org.jspecify.annotations.NullMarked;
