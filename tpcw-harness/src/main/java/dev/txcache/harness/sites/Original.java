package dev.txcache.harness.sites;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/**
 * A purchase that has done its work and then hangs, with its connections open, until it is resumed.
 */
public final class Original implements AutoCloseable {
  public static final String NAME = "original";

  private final Gate gate = new Gate();
  private final Till till;
  private @Nullable FutureTask<Till.Purchase> purchase;

  public Original(SplitStore store) {
    till = new Till(NAME, store, gate);
  }

  /** Returns once the purchase hangs, having prepared at so many sites. */
  public void hang(UUID id, int cart, int preparedSites) throws InterruptedException {
    purchase =
        new FutureTask<>(() -> till.buyExactlyOnce(id, cart, () -> gate.closeAfter(preparedSites)));
    new Thread(purchase).start();
    if (!gate.isReachedWithin(Duration.ofSeconds(30))) {
      throw new IllegalStateException("The original has not come as far as its commit.");
    }
  }

  public Till.Purchase resume() throws InterruptedException, ExecutionException {
    gate.open();
    return requireNonNull(purchase).get();
  }

  @Override
  public void close() {
    till.close();
  }
}
