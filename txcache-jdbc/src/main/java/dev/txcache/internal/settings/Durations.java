package dev.txcache.internal.settings;

import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the durations that users write in annotations and URLs. */
public final class Durations {
  private static final Pattern SIMPLE = Pattern.compile("([0-9]{1,9})(ms|s|m|h|d)");

  private Durations() {}

  /** Parses a whole number with a unit, or ISO-8601. An error message names the setting. */
  public static Duration parse(String setting, String text) {
    Matcher simple = SIMPLE.matcher(text.strip());
    if (simple.matches()) {
      return Duration.of(
          Long.parseLong(simple.group(1)),
          switch (simple.group(2)) {
            case "ms" -> ChronoUnit.MILLIS;
            case "s" -> ChronoUnit.SECONDS;
            case "m" -> ChronoUnit.MINUTES;
            case "h" -> ChronoUnit.HOURS;
            default -> ChronoUnit.DAYS;
          });
    }
    try {
      return Duration.parse(text.strip());
    } catch (DateTimeParseException e) {
      throw new IllegalArgumentException(
          "%s: '%s' is not a duration; write it as 0s, 500ms, 30s or 5m".formatted(setting, text),
          e);
    }
  }

  /** Parses the value of {@code @Staleness}. An error message names the annotated place. */
  public static Duration staleness(String text, String place) {
    String setting = "@Staleness on " + place;
    return checkRange(setting, parse(setting, text), Duration.ZERO);
  }

  public static Duration maxAge(String setting, Duration duration) {
    return checkRange(setting, duration, Duration.ofMillis(1));
  }

  /** Returns the duration, or throws if it is below the minimum or above one day. */
  public static Duration checkRange(String setting, Duration duration, Duration minimum) {
    if (duration.compareTo(minimum) < 0 || duration.compareTo(Duration.ofDays(1)) > 0) {
      throw new IllegalArgumentException(
          "%s must be from %d ms to one day, not %s"
              .formatted(setting, minimum.toMillis(), duration));
    }
    return duration;
  }
}
