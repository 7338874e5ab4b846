package dev.txcache.internal.feed;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.txcache.internal.feed.PinSource.Common;
import dev.txcache.internal.feed.PinSource.Poll;
import dev.txcache.internal.log.Changes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;

class FeedTest {
  private final AtomicLong clock = new AtomicLong(TimeUnit.HOURS.toNanos(1));
  private final Host host = new Host(clock::incrementAndGet, new ArrayList<>(), false);
  private long era = 1;
  private long pin = 1;
  private Runnable beforeTheReply = () -> {};

  @Test
  void aCommitThroughOneFeedShowsThroughAnotherThatIsJustChangingEra() {
    Feed writer = follow();
    Feed reader = follow();
    era = 2;
    clock.addAndGet(TimeUnit.MILLISECONDS.toNanos(100));
    writer.tend();

    beforeTheReply = () -> writer.committed(new Token(era, ++pin));
    reader.tend();
    beforeTheReply = () -> {};

    Era current = reader.era();
    assertThat(current.id()).isEqualTo(2);
    assertThat(reader.head(current, reader.now(), Long.MIN_VALUE, current.required()).pin())
        .isEqualTo(2);
  }

  @Test
  void theThreadOutlivesAnError() {
    AtomicLong rounds = new AtomicLong();
    try (Feed feed =
        follow(
            new Host(System::nanoTime, new CopyOnWriteArrayList<>(), true),
            unused -> {
              if (rounds.incrementAndGet() == 1) {
                throw new OutOfMemoryError("for a moment");
              }
              return false;
            })) {
      await().until(() -> rounds.get() > 1);
      assertThat(feed.problem()).isNull();
    }
  }

  private Feed follow() {
    return follow(host, unused -> false);
  }

  private Feed follow(Host on, Predicate<Era> upkeep) {
    PinSource source =
        new PinSource() {
          @Override
          public Poll poll(long knownEra, long since, long leaseFrom) {
            Poll poll =
                new Poll(era, pin, 0, new Common(0, 1, 2, 3), new Changes(pin, pin, new long[0]));
            beforeTheReply.run();
            return poll;
          }

          @Override
          public boolean commitEvictions(long[] changes) {
            return false;
          }

          @Override
          public boolean isReady() {
            return true;
          }

          @Override
          public void prepare() {}

          @Override
          public void close() {}
        };
    Feed feed =
        new Feed(
            source, on, new Feed.Terms(Duration.ofSeconds(1), Duration.ZERO, 16, false), upkeep);
    assertThat(feed.era()).isNotNull();
    return feed;
  }
}
