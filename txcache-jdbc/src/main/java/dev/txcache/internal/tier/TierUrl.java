package dev.txcache.internal.tier;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.internal.share.Wire;
import java.net.URL;
import java.net.URLDecoder;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The parsed URL of the shared tier. Errors and {@link #toString} never show a password.
 *
 * @param user empty if there is none, and likewise the password
 * @param database the Redis database number
 */
public record TierUrl(
    boolean isRedis,
    boolean usesTls,
    List<Host> hosts,
    String user,
    String password,
    int database) {
  private static final int REDIS_PORT = 6379;
  private static final int MAX_HOSTS = 64;
  private static final Pattern URL =
      Pattern.compile(
          "(?i)(txcache|redis|valkey)(s?)://(?:(?:([^:]*):)?(.*)@)?([^/@]+)(?:/([0-9]{0,4}))?");
  private static final Pattern HOST =
      Pattern.compile("(?:([\\w.-]+)|\\[([0-9a-fA-F:.]+)])(?::([0-9]{1,5}))?");

  /** A host name and port. The name is resolved again for each connection. */
  public record Host(String name, int port) {
    @Override
    public String toString() {
      return (name.contains(":") ? "[" + name + "]" : name) + ":" + port;
    }
  }

  public static TierUrl parse(String setting, String text) {
    Matcher url = URL.matcher(TypedText.trim(text));
    if (!url.matches()) {
      throw new IllegalArgumentException(
          setting
              + " is not a URL such as txcache://cache1:7411,cache2:7411 or redis://cache:6379; for TLS, txcaches:// or rediss://");
    }
    boolean isRedis = !url.group(1).equalsIgnoreCase("txcache");
    String database = url.group(6) == null ? "" : url.group(6);
    if (!isRedis && (url.group(4) != null || !database.isEmpty())) {
      throw new IllegalArgumentException(
          setting + " takes only hosts for cache servers; the secret has a setting of its own");
    }
    List<Host> hosts =
        Arrays.stream(url.group(5).split(",", -1))
            .map(host -> parseHost(setting, host.strip(), isRedis ? REDIS_PORT : Wire.DEFAULT_PORT))
            .distinct()
            .toList();
    if (hosts.size() > MAX_HOSTS) {
      throw new IllegalArgumentException(
          setting + " lists more than " + MAX_HOSTS + " hosts; use a Valkey or Redis cluster");
    }
    return new TierUrl(
        isRedis,
        !url.group(2).isEmpty(),
        hosts,
        decode(setting, url.group(3)),
        decode(setting, url.group(4)),
        database.isEmpty() ? 0 : Integer.parseInt(database));
  }

  private static Host parseHost(String setting, String text, int defaultPort) {
    Matcher host = HOST.matcher(text);
    int port =
        !host.matches() ? 0 : host.group(3) == null ? defaultPort : Integer.parseInt(host.group(3));
    if (port < 1 || port > 65_535) {
      throw new IllegalArgumentException(
          setting
              + " has a host that is not NAME, NAME:PORT or [IPV6]:PORT, with a port up to 65535; separate hosts by commas");
    }
    return new Host(
        host.group(1) == null ? host.group(2) : host.group(1).toLowerCase(Locale.ROOT), port);
  }

  @SuppressWarnings("UnusedException") // its message quotes the password
  private static String decode(String setting, @Nullable String text) {
    try {
      return text == null ? "" : URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          setting + " has a stray % in its user or password; write it as %25");
    }
  }

  @Override
  public String toString() {
    return hosts.toString();
  }
}
