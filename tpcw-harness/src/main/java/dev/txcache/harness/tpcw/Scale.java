package dev.txcache.harness.tpcw;

/** The size of a store, by TPC-W's scaling rules. */
public record Scale(int items, int emulatedBrowsers) {
  static final int COUNTRIES = 92;

  public int customers() {
    return 2880 * emulatedBrowsers;
  }

  int addresses() {
    return 2 * customers();
  }

  int authors() {
    return items / 4;
  }

  int orders() {
    return customers() / 10 * 9;
  }
}
