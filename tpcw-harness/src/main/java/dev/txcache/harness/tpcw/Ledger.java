package dev.txcache.harness.tpcw;

import dev.txcache.harness.bookstore.BuyConfirm;
import dev.txcache.harness.bookstore.Orders;
import dev.txcache.harness.bookstore.Storefront;
import dev.txcache.harness.bookstore.Totals;
import java.math.BigDecimal;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * What the browsers know to be true, against which they check pages. Thread-safe.
 *
 * <p>A purchase takes from the stock what it adds to the sales, and restocking adds 21. So stock
 * plus sales never changes modulo 21, and the loader starts it at the item's id.
 */
final class Ledger {
  private static final int LOWEST_STOCK = 10;

  /** For each item, the most sales that a confirmed purchase has reported. */
  private final AtomicLongArray confirmed;

  /** The customers for whom a purchase has been confirmed. */
  private final Set<Integer> buyers = ConcurrentHashMap.newKeySet();

  /** The items whose revision has been confirmed. */
  final Set<Integer> revised = ConcurrentHashMap.newKeySet();

  Ledger(Scale scale) {
    confirmed = new AtomicLongArray(scale.items() + 1);
  }

  static int openingStock(int item, long sold) {
    return LOWEST_STOCK + Math.floorMod(item - sold - LOWEST_STOCK, BuyConfirm.RESTOCK);
  }

  static boolean balances(Storefront.ProductPage page) {
    return Math.floorMod(page.book().stock() + page.sold() - page.book().id(), BuyConfirm.RESTOCK)
        == 0;
  }

  /** Lines hold no prices, but shipping is charged by the copy. */
  static boolean balances(Orders.Order order, List<Orders.Line> lines) {
    Totals due =
        Totals.of(
            order.subtotal(),
            BigDecimal.ZERO,
            lines.stream().mapToInt(Orders.Line::quantity).sum());
    return due.total().compareTo(order.total()) == 0
        && order.total().compareTo(order.charged()) == 0;
  }

  void confirm(BuyConfirm.Receipt receipt) {
    receipt.soldByItem().forEach((item, sold) -> confirmed.accumulateAndGet(item, sold, Math::max));
    buyers.add(receipt.customer());
  }

  boolean hasBought(int customer) {
    return buyers.contains(customer);
  }

  long confirmed(int item) {
    return confirmed.get(item);
  }
}
