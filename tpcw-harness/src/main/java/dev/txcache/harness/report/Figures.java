package dev.txcache.harness.report;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import org.springframework.web.util.HtmlUtils;

/** How numbers and text are written in reports. */
public final class Figures {
  private Figures() {}

  public static String spread(Results.Series series) {
    String low = number(series.min());
    String high = number(series.max());
    return low.equals(high) ? low : "%s (%s-%s)".formatted(number(series.median()), low, high);
  }

  public static String number(double value) {
    int decimals =
        value >= 100 || value == Math.rint(value) ? 0 : value >= 10 ? 1 : value >= 0.1 ? 2 : 3;
    return String.format(Locale.ROOT, "%,." + decimals + "f", value);
  }

  public static String seconds(Duration time) {
    return BigDecimal.valueOf(time.toMillis(), 3).stripTrailingZeros().toPlainString();
  }

  /** Formats in the same way in every locale. */
  @SuppressWarnings("AnnotateFormatMethod")
  public static String text(String format, Object... values) {
    return String.format(Locale.ROOT, format, values);
  }

  static String element(String tag, String text) {
    return "<" + tag + ">" + escape(text) + "</" + tag + ">";
  }

  static String escape(String text) {
    return HtmlUtils.htmlEscape(text, "UTF-8");
  }
}
