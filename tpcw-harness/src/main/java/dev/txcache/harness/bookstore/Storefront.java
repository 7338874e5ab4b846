package dev.txcache.harness.bookstore;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.service.annotation.GetExchange;
import org.springframework.web.service.annotation.HttpExchange;
import org.springframework.web.service.annotation.PostExchange;

/**
 * TPC-W's fourteen interactions, in process or as JSON over HTTP. Customer 0 is a stranger, and
 * {@code promoted} is the item whose related books a page advertises.
 */
@HttpExchange("/api")
public interface Storefront {
  enum Search {
    AUTHOR,
    TITLE,
    SUBJECT
  }

  record HomePage(Customers.Known customer, List<Catalog.Promoted> promotions) {}

  record ListPage(List<Catalog.Listed> books, List<Catalog.Promoted> promotions) {}

  /** Sales are not on TPC-W's page. They are here so that the page can be checked. */
  record ProductPage(Catalog.Book book, long sold) {}

  record CartPage(Carts.Cart cart, List<Catalog.Promoted> promotions) {}

  record OrderPage(Orders.@Nullable Order order, List<Orders.Line> lines) {}

  @GetExchange("/home")
  HomePage home(@RequestParam int customer, @RequestParam int promoted);

  @GetExchange("/new-products")
  ListPage newProducts(@RequestParam String subject, @RequestParam int promoted);

  @GetExchange("/best-sellers")
  ListPage bestSellers(@RequestParam String subject, @RequestParam int promoted);

  @GetExchange("/product-detail")
  ProductPage productDetail(@RequestParam int item);

  @GetExchange("/search-request")
  List<Catalog.Promoted> searchRequest(@RequestParam int promoted);

  @GetExchange("/search-results")
  ListPage searchResults(
      @RequestParam Search by, @RequestParam String text, @RequestParam int promoted);

  @PostExchange("/shopping-cart")
  CartPage shoppingCart(@RequestBody Carts.Change change, @RequestParam int promoted);

  @GetExchange("/customer-registration")
  Customers.Known customerRegistration(@RequestParam int customer);

  @PostExchange("/buy-request")
  BuyRequest.Quote buyRequest(@RequestBody BuyRequest.Buyer buyer, @RequestParam int cart);

  @PostExchange("/buy-confirm")
  BuyConfirm.Receipt buyConfirm(@RequestBody BuyConfirm.Purchase purchase);

  @GetExchange("/order-inquiry")
  Customers.Known orderInquiry(@RequestParam int customer);

  @PostExchange("/order-display")
  OrderPage orderDisplay(@RequestBody Customers.Login login);

  @GetExchange("/admin-request")
  Catalog.Book adminRequest(@RequestParam int item);

  @PostExchange("/admin-confirm")
  AdminConfirm.Revised adminConfirm(@RequestBody AdminConfirm.Revision revision);
}
