package dev.txcache.harness.bookstore;

import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Lists the latest books of a subject. */
@Service
public class NewProducts {
  private final Catalog catalog;

  NewProducts(Catalog catalog) {
    this.catalog = catalog;
  }

  @Transactional(readOnly = true)
  public Catalog.ListPage show(String subject, int promotedItem) {
    return new Catalog.ListPage(catalog.newProducts(subject), catalog.promotions(promotedItem));
  }
}
