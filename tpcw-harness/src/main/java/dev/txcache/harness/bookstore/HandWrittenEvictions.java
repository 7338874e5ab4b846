package dev.txcache.harness.bookstore;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Caffeine;
import java.time.Duration;
import org.springframework.boot.autoconfigure.cache.CacheManagerCustomizer;
import org.springframework.cache.CacheManager;
import org.springframework.cache.caffeine.CaffeineCacheManager;
import org.springframework.context.annotation.Bean;
import org.springframework.transaction.event.TransactionalEventListener;

/** What the store must add to use Caffeine, done with care: after the commit, and key by key. */
public class HandWrittenEvictions {
  private final CacheManager caches;

  HandWrittenEvictions(CacheManager caches) {
    this.caches = caches;
  }

  @Bean
  static CacheManagerCustomizer<CaffeineCacheManager> bestSellersExpire() {
    return manager ->
        manager.registerCustomCache(
            Catalog.BEST_SELLERS,
            Caffeine.newBuilder().recordStats().expireAfterWrite(Duration.ofSeconds(30)).build());
  }

  @TransactionalEventListener
  public void evictWhatWasSold(BuyConfirm.Receipt receipt) {
    for (int item : receipt.soldByItem().keySet()) {
      requireNonNull(caches.getCache(Catalog.BOOKS)).evict(item);
      requireNonNull(caches.getCache(Catalog.SALES)).evict(item);
    }
  }
}
