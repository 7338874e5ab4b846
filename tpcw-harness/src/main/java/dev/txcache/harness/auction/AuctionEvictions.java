package dev.txcache.harness.auction;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.SimpleKey;
import org.springframework.transaction.event.TransactionalEventListener;

/**
 * What the site must add to use Caffeine or Redis. Look-ups are evicted after the commit, key by
 * key. Whole pages time out instead, so that they are as stale as allowed and cheap to make again.
 */
public class AuctionEvictions {
  public static final List<String> TIMED_OUT =
      List.of(
          "categoryPages",
          "regionPages",
          "idsInRegion",
          "itemPages",
          "userPages",
          "historyPages",
          "formPages");

  private final CacheManager caches;

  AuctionEvictions(CacheManager caches) {
    this.caches = caches;
  }

  @TransactionalEventListener
  public void registered(Trades.NewUser user) {
    evict("logins", new SimpleKey(user.nickname(), user.password()));
  }

  @TransactionalEventListener
  public void listed(Trades.NewItem item) {
    evict("salesBy", item.seller());
  }

  @TransactionalEventListener
  public void bid(Trades.NewBid bid) {
    evict("bids", bid.item());
    evict("bidsBy", bid.user());
  }

  @TransactionalEventListener
  public void bought(Trades.NewPurchase purchase) {
    evict("purchasesBy", purchase.user());
  }

  @TransactionalEventListener
  public void changed(Trades.Changed change) {
    evict("items", change.item());
    evict("salesBy", change.seller());
  }

  @TransactionalEventListener
  public void commented(Trades.NewComment comment) {
    evict("users", comment.recipient());
    evict("comments", comment.recipient());
  }

  private void evict(String cache, Object key) {
    requireNonNull(caches.getCache(cache)).evict(key);
  }
}
