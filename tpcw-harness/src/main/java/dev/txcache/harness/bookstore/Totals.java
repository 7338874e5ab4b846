package dev.txcache.harness.bookstore;

import java.math.BigDecimal;
import java.math.RoundingMode;

/** What an order costs. */
public record Totals(BigDecimal subtotal, BigDecimal tax, BigDecimal shipping, BigDecimal total) {
  static final BigDecimal TAX_RATE = new BigDecimal("0.0825");

  public static Totals of(BigDecimal goods, BigDecimal discount, int copies) {
    BigDecimal subtotal = cents(goods.multiply(BigDecimal.ONE.subtract(discount)));
    BigDecimal tax = cents(subtotal.multiply(TAX_RATE));
    BigDecimal shipping = cents(BigDecimal.valueOf(3L + copies));
    return new Totals(subtotal, tax, shipping, subtotal.add(tax).add(shipping));
  }

  private static BigDecimal cents(BigDecimal amount) {
    return amount.setScale(2, RoundingMode.HALF_UP);
  }
}
