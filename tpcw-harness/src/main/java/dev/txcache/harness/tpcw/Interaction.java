package dev.txcache.harness.tpcw;

/** TPC-W's pages, each with the seconds within which nine in ten must be answered. */
public enum Interaction {
  HOME(3),
  NEW_PRODUCTS(5),
  BEST_SELLERS(5),
  PRODUCT_DETAIL(3),
  SEARCH_REQUEST(3),
  SEARCH_RESULTS(10),
  SHOPPING_CART(3),
  CUSTOMER_REGISTRATION(3),
  BUY_REQUEST(3),
  BUY_CONFIRM(5),
  ORDER_INQUIRY(3),
  ORDER_DISPLAY(3),
  ADMIN_REQUEST(3),
  ADMIN_CONFIRM(20);

  public final int limitSeconds;

  Interaction(int limitSeconds) {
    this.limitSeconds = limitSeconds;
  }
}
