/** The TPC-W workload: its data, and the browsers that use the bookstore and check its pages. */
@NullMarked
package dev.txcache.harness.tpcw;

import org.jspecify.annotations.NullMarked;
