package dev.txcache.harness.tpcw;

import dev.txcache.harness.bookstore.BuyConfirm;
import dev.txcache.harness.bookstore.ProductDetail;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * What the shoppers know to be true, against which they check product pages. Thread-safe.
 *
 * <p>A purchase takes from the stock what it adds to the sales, and restocking adds 21. So stock
 * plus sales never changes modulo 21, and the loader starts it at the item's id.
 */
final class Ledger {
  private static final int LOWEST_STOCK = 10;

  /** For each item, the most sales that a confirmed purchase has reported. */
  private final AtomicLongArray confirmed;

  Ledger(Scale scale) {
    confirmed = new AtomicLongArray(scale.items() + 1);
  }

  static int openingStock(int item, long sold) {
    return LOWEST_STOCK + Math.floorMod(item - sold - LOWEST_STOCK, BuyConfirm.RESTOCK);
  }

  static boolean balances(ProductDetail.Page page) {
    return Math.floorMod(page.book().stock() + page.sold() - page.book().id(), BuyConfirm.RESTOCK)
        == 0;
  }

  void confirm(int item, long sold) {
    confirmed.accumulateAndGet(item, sold, Math::max);
  }

  long confirmed(int item) {
    return confirmed.get(item);
  }
}
