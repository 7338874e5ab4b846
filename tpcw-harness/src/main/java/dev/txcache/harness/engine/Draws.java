package dev.txcache.harness.engine;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;

/** Seeded random values. Ranges include both ends. Not thread-safe. */
public final class Draws {
  private final SplittableRandom random;

  /** Each stream of a seed is independent of the others. */
  public Draws(long seed, long stream) {
    random = new SplittableRandom(new SplittableRandom(seed).nextLong() + stream);
  }

  public int between(int low, int high) {
    return random.nextInt(low, high + 1);
  }

  public double fraction() {
    return random.nextDouble();
  }

  public boolean percent(int chance) {
    return between(1, 100) <= chance;
  }

  public <T> T oneOf(List<T> options) {
    return options.get(random.nextInt(options.size()));
  }

  /** Returns a time from an exponential distribution, cut off at so many means. */
  public Duration exponential(Duration mean, int cap) {
    return Duration.ofNanos(
        (long) ((double) mean.toNanos() * Math.min(cap, random.nextExponential())));
  }

  /** Returns a number with two decimals, from a range of hundredths. */
  public BigDecimal hundredths(int low, int high) {
    return BigDecimal.valueOf(between(low, high), 2);
  }

  public String letters(int shortest, int longest) {
    return text(between(shortest, longest), 'a', 'z');
  }

  public String digits(int length) {
    return text(length, '0', '9');
  }

  /** Returns words, cut to the length that it has drawn. */
  public String prose(List<String> words, int shortest, int longest) {
    int length = between(shortest, longest);
    StringBuilder text = new StringBuilder(oneOf(words));
    while (text.length() < length) {
      text.append(' ').append(oneOf(words));
    }
    return text.substring(0, length);
  }

  private String text(int length, char first, char last) {
    char[] text = new char[length];
    for (int i = 0; i < length; i++) {
      text[i] = (char) between(first, last);
    }
    return new String(text);
  }
}
