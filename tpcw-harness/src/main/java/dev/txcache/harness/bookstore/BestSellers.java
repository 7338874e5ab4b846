package dev.txcache.harness.bookstore;

import org.springframework.stereotype.Service;

/** Lists what sells best in a subject. The list may be older than the promotions beside it. */
@Service
public class BestSellers {
  private final Catalog catalog;

  BestSellers(Catalog catalog) {
    this.catalog = catalog;
  }

  public Catalog.ListPage show(String subject, int promotedItem) {
    return new Catalog.ListPage(catalog.bestSellers(subject), catalog.promotions(promotedItem));
  }
}
