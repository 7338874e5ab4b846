package dev.txcache.internal.pgjdbc;

import java.util.Objects;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;

/** Accepts a database's URL as an application or as psql would take it. */
public final class Urls {
  private static final Pattern LIBPQ =
      Pattern.compile(
          "postgres(?:ql)?://(?:([^:@/]*)(?::([^@/]*))?@)?([^/?]*)(/[^?]*)?(?:\\?(.*))?");

  private Urls() {}

  /** Returns a URL for pgjdbc, or null if the text is none. */
  public static @Nullable String toJdbc(String text) {
    String url = text.strip().replaceFirst("^jdbc:txcache:", "jdbc:");
    Matcher libpq = LIBPQ.matcher(url);
    if (libpq.matches()) {
      StringJoiner parameters = new StringJoiner("&");
      for (int group : new int[] {1, 2}) {
        if (libpq.group(group) != null) {
          // These mean themselves in the user's part of a URL, but not in its query.
          String value = libpq.group(group).replace("+", "%2B").replace("&", "%26");
          parameters.add((group == 1 ? "user=" : "password=") + value);
        }
      }
      if (libpq.group(5) != null) {
        parameters.add(libpq.group(5));
      }
      url =
          "jdbc:postgresql://"
              + libpq.group(3)
              + Objects.requireNonNullElse(libpq.group(4), "/")
              + "?"
              + parameters;
    }
    return Driver.parseURL(url, null) == null ? null : url;
  }
}
