package dev.txcache.harness.tpcw;

import java.math.BigDecimal;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Collectors;

/** The seeded random values of TPC-W's population and shoppers. Ranges include both ends. */
final class Draws {
  static final List<String> SUBJECTS =
      List.of(
          ("ARTS BIOGRAPHIES BUSINESS CHILDREN COMPUTERS COOKING HEALTH HISTORY HOME HUMOR"
                  + " LITERATURE MYSTERY NON-FICTION PARENTING POLITICS REFERENCE RELIGION ROMANCE"
                  + " SELF-HELP SCIENCE-NATURE SCIENCE-FICTION SPORTS YOUTH TRAVEL")
              .split(" ", -1));
  static final List<String> SHIPPING = List.of("AIR", "UPS", "FEDEX", "SHIP", "COURIER", "MAIL");
  static final List<String> CARDS = List.of("VISA", "MASTERCARD", "DISCOVER", "AMEX", "DINERS");

  private static final String SYLLABLES = "BAOGALRIRESEATULINNG";

  private final SplittableRandom random;

  Draws(long seed) {
    random = new SplittableRandom(seed);
  }

  int between(int low, int high) {
    return random.nextInt(low, high + 1);
  }

  <T> T oneOf(List<T> options) {
    return options.get(random.nextInt(options.size()));
  }

  /** Returns a number with two decimals, from a range of hundredths. */
  BigDecimal hundredths(int low, int high) {
    return BigDecimal.valueOf(between(low, high), 2);
  }

  String letters(int shortest, int longest) {
    return text(between(shortest, longest), 'a', 'z');
  }

  String digits(int length) {
    return text(length, '0', '9');
  }

  private String text(int length, char first, char last) {
    char[] text = new char[length];
    for (int i = 0; i < length; i++) {
      text[i] = (char) between(first, last);
    }
    return new String(text);
  }

  /** The specification's NURand, with the constant that it gives for so many customers. */
  int customer(int customers) {
    int mask = 1023;
    for (long limit = 10_000; limit <= customers; limit *= 4) {
      mask = 4 * mask + 3;
    }
    return (between(0, mask) | between(1, customers)) % customers + 1;
  }

  /** The specification's DigSyl: a syllable for each digit, padded with zeros to a width. */
  static String syllables(int number, int width) {
    String digits = Integer.toString(number);
    return ("0".repeat(Math.max(0, width - digits.length())) + digits)
        .chars()
        .mapToObj(digit -> SYLLABLES.substring(2 * (digit - '0'), 2 * (digit - '0') + 2))
        .collect(Collectors.joining());
  }
}
