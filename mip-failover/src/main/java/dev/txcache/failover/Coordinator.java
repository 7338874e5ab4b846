package dev.txcache.failover;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.txcache.failover.internal.site.RequestConnections;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Type;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Runs each request exactly once over one or several PostgreSQL databases, its sites.
 *
 * <p>A coordinator keeps no log and knows of no other. If a call hangs or its process dies, make
 * the same call on any coordinator that has the same sites: it returns the request's one result
 * even if the first never ends. Thread-safe; build one for the application.
 */
public final class Coordinator implements AutoCloseable {
  private final Sites sites;
  private final Duration takeOverAfter;
  private final RequestCounters counters = new RequestCounters();
  private final InDoubtRequests inDoubtRequests;
  private final @Nullable SweeperThread sweeper;

  private Coordinator(Builder builder) {
    sites = new Sites(builder.sources, builder.timeout);
    takeOverAfter = requireNonNullElse(builder.takeOverAfter, builder.timeout.dividedBy(5));
    inDoubtRequests = new InDoubtRequests(sites, counters);
    if (builder.sweeps) {
      sweeper =
          new SweeperThread(
              sites, builder.sources, builder.abandonAfter, builder.retention, counters);
      sweeper.start();
    } else {
      sweeper = null;
    }
  }

  public static Builder builder() {
    return new Builder();
  }

  /**
   * Returns the request's one committed result, running the work if there is none yet.
   *
   * <p>The work's exception, or an {@link SQLException} from its commit, is thrown only after every
   * site has shown that no instance has committed or is under way there. A failure is not stored,
   * so another call with the same id can still commit: a later one, or an earlier one that has yet
   * to reach a site.
   *
   * @throws OutcomeUnknownException if the request may have committed
   * @throws RequestConflictException if the id has been used with other arguments
   * @throws RequestExpiredException if the id is older than the retention
   * @throws UnreadableResultException if it has committed, with a result that is not of this type
   */
  public <T extends @Nullable Object, E extends Exception> T run(
      Request request, Class<T> type, Work<T, E> work) throws E, SQLException {
    return this.<T, E>run(request, (Type) type, work);
  }

  /** Does the same for a result of a generic type, which must be that of {@code T}. */
  @SuppressWarnings({"unchecked", "NullAway"}) // The result is read as T, which may be nullable.
  public <T extends @Nullable Object, E extends Exception> T run(
      Request request, Type type, Work<T, E> work) throws E, SQLException {
    RequestConnections connections;
    try {
      connections =
          RequestConnections.open(request.id(), sites.named(request.sites()), sites.timeout());
    } catch (SQLException e) {
      counters.unknown.increment();
      throw new OutcomeUnknownException(request.id(), e);
    }
    try {
      return (T)
          new RequestCall(connections, request, type, sites.timeout(), takeOverAfter, counters)
              .run(work);
    } catch (RequestCall.IdIsTaken e) {
      return run(request.withOwnId(), type, work);
    }
  }

  /**
   * Returns the requests that have a prepared instance, oldest first. A healthy request is listed
   * too, for the moment between its prepare and its commit.
   */
  public List<InDoubt> inDoubt() throws SQLException {
    return inDoubtRequests.list();
  }

  /**
   * Settles a request now, as a sweep would, and returns whether it has committed. That may stop
   * its running instances.
   */
  public boolean settle(InDoubt request) throws SQLException {
    return inDoubtRequests.settle(request);
  }

  public RequestStatistics statistics() {
    return new RequestStatistics(counters);
  }

  /** Returns the SQL that sets up, or upgrades, a database that lacks the sibling patches. */
  public static String stockSchema() {
    String name = "/db/mip-failover/beforeMigrate__mip_failover.sql";
    try (InputStream in = Coordinator.class.getResourceAsStream(name)) {
      return new String(requireNonNull(in, name).readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Stops sweeping. The data sources stay open. */
  @Override
  public void close() {
    if (sweeper != null) {
      sweeper.close();
    }
  }

  /** Collects a coordinator's sites and settings. Not thread-safe. */
  public static final class Builder {
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_-]{1,32}");

    private final Map<String, DataSource> sources = new HashMap<>();
    private Duration timeout = Duration.ofSeconds(10);
    private @Nullable Duration takeOverAfter;
    private Duration abandonAfter = Duration.ofSeconds(10);
    private Duration retention = Duration.ofDays(7);
    private boolean sweeps = true;

    private Builder() {}

    /** Adds a database. It must have the same name in every coordinator, and keep it. */
    public Builder site(String name, DataSource source) {
      if (!NAME.matcher(name).matches()) {
        throw new IllegalArgumentException(
            "A site's name must have 1 to 32 letters, digits, '_' or '-', unlike '" + name + "'.");
      }
      if (sources.putIfAbsent(name, requireNonNull(source, "source")) != null) {
        throw new IllegalArgumentException("There are two sites named '" + name + "'.");
      }
      return this;
    }

    /** Sets how long to wait for a reply in the protocol, and for an outcome (default 10 s). */
    public Builder timeout(Duration value) {
      timeout = checkRange("timeout", value, 100, 1);
      return this;
    }

    /**
     * Sets how long a running instance may keep a retry waiting before it is stopped. That doubles
     * with each takeover of a request, so longer work still commits. The default is a fifth of the
     * timeout.
     */
    public Builder takeOverAfter(Duration value) {
      takeOverAfter = checkRange("take-over-after", value, 1, 1);
      return this;
    }

    /** Sets how long an instance may stay prepared before a sweep settles it (default 10 s). */
    public Builder abandonAfter(Duration value) {
      abandonAfter = checkRange("abandon-after", value, 100, 1);
      return this;
    }

    /** Sets how long results are kept (default 7 days). Among coordinators, the shortest holds. */
    public Builder retention(Duration value) {
      retention = checkRange("retention", value, 100, 36_500);
      return this;
    }

    /**
     * Sets whether this coordinator settles abandoned requests and purges old results, as it does
     * by default. At least one must. It then keeps a connection to each site: an extra one if the
     * pool is HikariCP, and otherwise one of the pool's.
     */
    public Builder sweeps(boolean value) {
      sweeps = value;
      return this;
    }

    /** Returns the coordinator. It does not wait for any site. */
    public Coordinator build() {
      if (sources.isEmpty()) {
        throw new IllegalStateException("A coordinator needs at least one site.");
      }
      return new Coordinator(this);
    }

    private static Duration checkRange(String name, Duration value, int minMillis, int maxDays) {
      if (value.compareTo(Duration.ofMillis(minMillis)) < 0
          || value.compareTo(Duration.ofDays(maxDays)) > 0) {
        throw new IllegalArgumentException(
            "The %s must be from %sms to %sd, not %s.".formatted(name, minMillis, maxDays, value));
      }
      return value;
    }
  }
}
