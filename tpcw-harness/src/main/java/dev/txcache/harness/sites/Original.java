package dev.txcache.harness.sites;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/**
 * A request that has done its work and then hangs, with its connections open, until it is resumed.
 */
public final class Original implements AutoCloseable {
  public static final String NAME = "original";

  private final Gate gate = new Gate();
  private final Till till;
  private @Nullable FutureTask<Till.Outcome> request;

  public Original(SplitStore store) {
    till = new Till(NAME, store, gate);
  }

  /** Returns once the request hangs, having prepared at so many sites. */
  public void hang(UUID id, Till.Job job, int number, int preparedSites)
      throws InterruptedException {
    request =
        new FutureTask<>(
            () -> till.exactlyOnce(id, job, number, () -> gate.closeAfter(preparedSites)));
    new Thread(request).start();
    if (!gate.isReachedWithin(Duration.ofSeconds(30))) {
      throw new IllegalStateException("The original has not come as far as its commit.");
    }
  }

  public Till.Outcome resume() throws InterruptedException, ExecutionException {
    gate.open();
    return requireNonNull(request).get();
  }

  @Override
  public void close() {
    till.close();
  }
}
