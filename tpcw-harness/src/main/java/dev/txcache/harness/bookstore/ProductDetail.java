package dev.txcache.harness.bookstore;

import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Transactional;

/**
 * Shows a book. Its sales are not on TPC-W's page; they are here so that the page can be checked.
 */
@Service
public class ProductDetail {
  public record Page(Catalog.Book book, long sold) {}

  private final Catalog catalog;

  ProductDetail(Catalog catalog) {
    this.catalog = catalog;
  }

  @Transactional(readOnly = true, isolation = Isolation.REPEATABLE_READ)
  public Page show(int item) {
    return new Page(catalog.book(item), catalog.sold(item));
  }
}
