package dev.txcache.internal.source.extension;

import dev.txcache.internal.pgjdbc.Connector;
import dev.txcache.internal.pgjdbc.PostgresConnection;
import dev.txcache.internal.session.JdbcSource;
import dev.txcache.internal.session.SourceLink;
import dev.txcache.internal.source.PinSource;
import dev.txcache.internal.statement.Envelope;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The txcache extension, as one data source subscribes to it. See pg-patches/txcache/PROTOCOL.md.
 */
public final class ExtensionSource implements JdbcSource {
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final Duration MIN_FEED_TIMEOUT = Duration.ofSeconds(2);

  /** Ties the pins that connections enter to the lease that the feed renews. */
  private final long subscriber = RANDOM.nextLong(1L << EnterCall.SUBSCRIBER_BITS);

  private final PinSource pins;

  public ExtensionSource(Connector feed, Duration maxLag) {
    Duration timeout = Collections.max(List.of(maxLag, MIN_FEED_TIMEOUT));
    pins = new ExtensionPinSource(feed, subscriber, timeout);
  }

  @Override
  public PinSource pins() {
    return pins;
  }

  @Override
  public SourceLink on(PostgresConnection connection, Loan loan) {
    return new ExtensionConnection(connection, subscriber);
  }

  @Override
  public String askForReport(String query) {
    return Envelope.withComment(query, "txcache");
  }

  @Override
  public TagNames namesOf(Set<Long> tags, @Nullable Connector connector) {
    return ExtensionTags.namesOf(tags, connector);
  }
}
