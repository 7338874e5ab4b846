/**
 * TPC-W's bookstore: an ordinary Spring application. Start at {@link
 * dev.txcache.harness.bookstore.Storefront}.
 */
@NullMarked
package dev.txcache.harness.bookstore;

import org.jspecify.annotations.NullMarked;
