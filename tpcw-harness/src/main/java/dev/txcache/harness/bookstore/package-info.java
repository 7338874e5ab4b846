/** The bookstore: an ordinary Spring application, with one service for each TPC-W interaction. */
@NullMarked
package dev.txcache.harness.bookstore;

import org.jspecify.annotations.NullMarked;
