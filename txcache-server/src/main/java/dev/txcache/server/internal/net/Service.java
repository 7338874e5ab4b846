package dev.txcache.server.internal.net;

import dev.txcache.server.internal.store.Follower;
import dev.txcache.server.internal.store.Store;
import dev.txcache.server.internal.store.Tally;
import io.netty.handler.ssl.SslContext;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What the cache port serves, and on what terms.
 *
 * @param secret empty if there is none
 * @param save starts a save, and gives what to tell the client
 */
public record Service(
    List<Follower> databases,
    Tally tally,
    Traffic traffic,
    String secret,
    @Nullable SslContext tls,
    Supplier<CompletableFuture<String>> save) {
  @Nullable Store storeOf(long era) {
    for (int i = 0; i < databases.size(); i++) {
      Store store = databases.get(i).storeOf(era);
      if (store != null) {
        return store;
      }
    }
    tally.ofOtherEra.increment();
    return null;
  }
}
