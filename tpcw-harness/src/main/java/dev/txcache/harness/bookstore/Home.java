package dev.txcache.harness.bookstore;

import java.util.List;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Greets the customer. */
@Service
public class Home {
  public record Page(String customerName, List<Catalog.Promoted> promotions) {}

  private final Catalog catalog;

  Home(Catalog catalog) {
    this.catalog = catalog;
  }

  @Transactional(readOnly = true)
  public Page show(int customer, int promotedItem) {
    return new Page(catalog.customerName(customer), catalog.promotions(promotedItem));
  }
}
