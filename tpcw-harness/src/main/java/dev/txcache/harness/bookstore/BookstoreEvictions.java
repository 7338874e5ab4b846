package dev.txcache.harness.bookstore;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.springframework.cache.CacheManager;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.event.TransactionalEventListener;

/**
 * What the store must add to use Caffeine or Redis, done with care: after the commit, and key by
 * key.
 */
public class BookstoreEvictions {
  private static final String RELATED =
      "(ARRAY[i_related1, i_related2, i_related3, i_related4, i_related5])";

  /** Finds the promotions that show a book. */
  public static final String INDEX = "CREATE INDEX ON item USING gin (" + RELATED + ")";

  /** The caches that too many writes change. They get a time-out instead. */
  public static final List<String> TIMED_OUT = List.of("newProducts", "bestSellers");

  private final CacheManager caches;
  private final JdbcClient jdbc;

  BookstoreEvictions(CacheManager caches, JdbcClient jdbc) {
    this.caches = caches;
    this.jdbc = jdbc;
  }

  @TransactionalEventListener
  public void sold(BuyConfirm.Receipt receipt) {
    evict("latestOrders", receipt.customer());
    for (int item : receipt.soldByItem().keySet()) {
      evict("books", item);
      evict("sales", item);
    }
  }

  @TransactionalEventListener
  public void revised(AdminConfirm.Revised book) {
    evict("books", book.item());
    evict("promotions", book.item());
    jdbc.sql("SELECT i_id FROM item WHERE " + RELATED + " @> ARRAY[?]")
        .param(book.item())
        .query(Integer.class)
        .list()
        .forEach(promoter -> evict("promotions", promoter));
  }

  private void evict(String cache, int key) {
    requireNonNull(caches.getCache(cache)).evict(key);
  }
}
