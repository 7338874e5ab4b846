package dev.txcache.testing;

/**
 * System properties that vary a test. A mistyped one must not pass for a run that was never made.
 */
public final class TestOptions {
  private TestOptions() {}

  public static int seed(String name) {
    return number(name, 1, 0);
  }

  public static int count(String name, int usual) {
    return number(name, usual, 1);
  }

  /** Takes the count for the quick suite, and the one for {@code ./txcache test --all}. */
  public static int count(String name, int quick, int full) {
    return count(name, Boolean.getBoolean("tests.all") ? full : quick);
  }

  private static int number(String name, int usual, int least) {
    String text = System.getProperty(name, "" + usual);
    if (!text.matches("\\d{1,9}") || Integer.parseInt(text) < least) {
      throw new IllegalArgumentException(
          "-D%s takes a whole number from %d to 999999999, not '%s'".formatted(name, least, text));
    }
    return Integer.parseInt(text);
  }
}
