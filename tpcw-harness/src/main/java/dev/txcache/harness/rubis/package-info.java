/** The RUBiS workload: its data, and the bidders who use the auction site and check its pages. */
@NullMarked
package dev.txcache.harness.rubis;

import org.jspecify.annotations.NullMarked;
