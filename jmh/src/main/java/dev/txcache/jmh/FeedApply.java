package dev.txcache.jmh;

import dev.txcache.internal.log.ChangeLog;
import dev.txcache.internal.log.Changes;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;

/** One change of the feed: copied out of a reply and applied to a full log, by one thread. */
public class FeedApply extends Sides<FeedApply.Side> {
  private static final int BATCH = 1000;

  enum Side {
    DISTINCT_ROWS,
    HOT_ROWS
  }

  private final ChangeLog log = new ChangeLog(1 << 17, 0);
  private final ByteBuffer reply = ByteBuffer.allocate(3 * Long.BYTES * BATCH);
  private final SplittableRandom random = new SplittableRandom(1);

  public FeedApply() {
    super(Side.values());
  }

  /** Making the reply counts too, which errs against TxCache. */
  @Benchmark
  @OperationsPerInvocation(BATCH)
  public long call(Caller caller) {
    long pin = log.head() + 1;
    reply.clear();
    while (reply.hasRemaining()) {
      reply
          .putLong(pin)
          .putLong(
              (side == Side.HOT_ROWS ? random.nextLong(10 * BATCH) : random.nextLong()) << 2 | 3)
          .putLong(-1);
    }
    long[] triples = new long[3 * BATCH];
    reply.flip().asLongBuffer().get(triples);
    log.apply(new Changes(pin - 1, pin, triples));
    return log.appended();
  }
}
