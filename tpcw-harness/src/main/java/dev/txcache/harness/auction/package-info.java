/**
 * RUBiS's auction site: an ordinary Spring application. Start at {@link
 * dev.txcache.harness.auction.Auctions}.
 */
@NullMarked
package dev.txcache.harness.auction;

import org.jspecify.annotations.NullMarked;
