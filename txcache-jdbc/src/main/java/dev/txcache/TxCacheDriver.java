package dev.txcache;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.jdbc.KnownPools;
import dev.txcache.internal.jdbc.Pool;
import dev.txcache.internal.postgres.Connector;
import dev.txcache.internal.settings.Durations;
import dev.txcache.internal.settings.Sizes;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.DriverPropertyInfo;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicReference;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The driver of {@code jdbc:txcache:postgresql:} URLs, which are otherwise pgjdbc's. Thread-safe.
 *
 * <p>Connections that differ at most in their password share one cache, which {@link TxCache#of}
 * returns. It lasts until the driver is deregistered. It is set by the parameters {@code
 * txcache.max-size}, {@code txcache.max-lag}, {@code txcache.pin-retention}, {@code txcache.verify}
 * and those under {@code txcache.shared}.
 */
public final class TxCacheDriver implements Driver {
  private static final String PREFIX = "jdbc:txcache:postgresql:";
  private static final int MAX_CACHES = 64;

  /** The feed logs in as the latest connection did, since passwords rotate. */
  private record Login(String url, Properties properties) {}

  private record Shared(Pool pool, AtomicReference<Login> login) {}

  private static final Map<Properties, Shared> CACHES = new HashMap<>();

  static {
    try {
      DriverManager.registerDriver(new TxCacheDriver(), TxCacheDriver::closeCaches);
    } catch (SQLException e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  private final Driver postgres = new org.postgresql.Driver();

  /** For {@link DriverManager} and connection pools. */
  public TxCacheDriver() {}

  @Override
  public boolean acceptsURL(@Nullable String url) {
    return url != null && url.startsWith(PREFIX);
  }

  @Override
  public @Nullable Connection connect(String url, @Nullable Properties info) throws SQLException {
    if (!acceptsURL(url)) {
      return null;
    }
    Login login = new Login(plainUrl(url), copy(info));
    Properties settings = org.postgresql.Driver.parseURL(login.url, login.properties);
    if (settings == null) {
      throw new SQLException(
          "Cannot read the URL. Write it as " + PREFIX + "//host:port/database", "08001");
    }
    settings.remove("password");
    settings.remove("ApplicationName");
    TxCacheOptions options = options(settings);

    Connection physical = postgres.connect(login.url, login.properties);
    Pool pool;
    try {
      pool = poolFor(settings, options, login);
    } catch (IllegalArgumentException e) {
      physical.close();
      throw new SQLException(e.getMessage(), "22023", e);
    }
    if (pool == null) {
      physical.close();
      throw new SQLException(
          "The TxCache driver holds at most "
              + MAX_CACHES
              + " caches, one for each URL and user. Use a TxCacheDataSource for each, and close it.",
          "53400");
    }
    return pool.adopt(physical);
  }

  private static @Nullable Pool poolFor(Properties settings, TxCacheOptions options, Login login) {
    synchronized (CACHES) {
      Shared shared = CACHES.get(settings);
      if (shared == null && CACHES.size() == MAX_CACHES) {
        return null;
      }
      if (shared == null) {
        AtomicReference<Login> latest = new AtomicReference<>(login);
        Connector feed =
            () -> {
              Login last = requireNonNull(latest.get());
              return KnownPools.connectFeed(last.url, copy(last.properties));
            };
        shared = new Shared(options.newPool(null, feed), latest);
        CACHES.put(settings, shared);
      }
      shared.login.set(login);
      return shared.pool;
    }
  }

  private static void closeCaches() {
    synchronized (CACHES) {
      CACHES.values().forEach(shared -> shared.pool.engine().close());
      CACHES.clear();
    }
  }

  private static TxCacheOptions options(Properties settings) throws SQLException {
    TxCacheOptions options = TxCacheOptions.defaults();
    try {
      for (String name : settings.stringPropertyNames()) {
        if (name.startsWith("txcache.")) {
          options = with(options, name, settings.getProperty(name));
        }
      }
      return options;
    } catch (IllegalArgumentException e) {
      throw new SQLException(e.getMessage(), "22023", e);
    }
  }

  private static TxCacheOptions with(TxCacheOptions options, String name, String value) {
    return switch (name) {
      case "txcache.max-lag" -> options.withMaxLag(Durations.parse(name, value));
      case "txcache.pin-retention" -> options.withPinRetention(Durations.parse(name, value));
      case "txcache.verify" -> options.withVerify(share(name, value));
      case "txcache.max-size" -> options.withMaxSize(Sizes.parse(name, value));
      case "txcache.shared.url" -> options.withSharedUrl(value);
      case "txcache.shared.secret" -> options.withSharedSecret(value);
      case "txcache.shared.timeout" -> options.withSharedTimeout(Durations.parse(name, value));
      case "txcache.shared.trust" -> options.withSharedTrust(Path.of(value));
      case "txcache.shared.build" -> options.withSharedBuild(value);
      default ->
          throw new IllegalArgumentException(
              name
                  + " is no setting; there are txcache.max-size, .max-lag, .pin-retention and .verify, and txcache.shared.url, .secret, .timeout, .trust and .build");
    };
  }

  private static double share(String name, String text) {
    if (!text.matches("[0-9]*\\.?[0-9]+")) {
      throw new IllegalArgumentException(
          "%s: '%s' is not a number from 0 to 1".formatted(name, text));
    }
    return Double.parseDouble(text);
  }

  private static String plainUrl(String url) {
    return "jdbc:postgresql:" + url.substring(PREFIX.length());
  }

  private static Properties copy(@Nullable Properties original) {
    Properties copy = new Properties();
    if (original != null) {
      original.stringPropertyNames().forEach(name -> copy.put(name, original.getProperty(name)));
    }
    return copy;
  }

  @Override
  public DriverPropertyInfo[] getPropertyInfo(String url, @Nullable Properties info)
      throws SQLException {
    return postgres.getPropertyInfo(acceptsURL(url) ? plainUrl(url) : url, copy(info));
  }

  @Override
  public int getMajorVersion() {
    return 0;
  }

  @Override
  public int getMinorVersion() {
    return 1;
  }

  @Override
  public boolean jdbcCompliant() {
    return false;
  }

  @Override
  public Logger getParentLogger() {
    return Logger.getLogger("dev.txcache");
  }
}
