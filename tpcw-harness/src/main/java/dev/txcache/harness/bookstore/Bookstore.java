package dev.txcache.harness.bookstore;

import java.util.List;
import java.util.Locale;
import org.springframework.context.annotation.Import;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.RestController;

/** Puts each page together. A page whose parts must agree is one read-only transaction. */
@RestController
@Import({
  Catalog.class,
  Customers.class,
  Orders.class,
  Carts.class,
  BuyRequest.class,
  BuyConfirm.class,
  AdminConfirm.class
})
public class Bookstore implements Storefront {
  private final Catalog catalog;
  private final Customers customers;
  private final Orders orders;
  private final Carts carts;
  private final BuyRequest buyRequest;
  private final BuyConfirm buyConfirm;
  private final AdminConfirm adminConfirm;

  Bookstore(
      Catalog catalog,
      Customers customers,
      Orders orders,
      Carts carts,
      BuyRequest buyRequest,
      BuyConfirm buyConfirm,
      AdminConfirm adminConfirm) {
    this.catalog = catalog;
    this.customers = customers;
    this.orders = orders;
    this.carts = carts;
    this.buyRequest = buyRequest;
    this.buyConfirm = buyConfirm;
    this.adminConfirm = adminConfirm;
  }

  @Override
  public HomePage home(int customer, int promoted) {
    return new HomePage(known(customer), catalog.promotions(promoted));
  }

  @Override
  public ListPage newProducts(String subject, int promoted) {
    return new ListPage(catalog.newProducts(subject), catalog.promotions(promoted));
  }

  @Override
  public ListPage bestSellers(String subject, int promoted) {
    return new ListPage(catalog.bestSellers(subject), catalog.promotions(promoted));
  }

  @Override
  @Transactional(readOnly = true)
  public ProductPage productDetail(int item) {
    return new ProductPage(catalog.book(item), catalog.sold(item));
  }

  @Override
  public List<Catalog.Promoted> searchRequest(int promoted) {
    return catalog.promotions(promoted);
  }

  @Override
  public ListPage searchResults(Search by, String text, int promoted) {
    String sought = Refusal.unlessFits("search", text, 60).strip().toUpperCase(Locale.ROOT);
    List<Catalog.Listed> books =
        switch (by) {
          case AUTHOR -> catalog.byAuthor(sought);
          case TITLE -> catalog.byTitle(sought);
          case SUBJECT -> catalog.bySubject(sought);
        };
    return new ListPage(books, catalog.promotions(promoted));
  }

  @Override
  public CartPage shoppingCart(Carts.Change change, int promoted) {
    return new CartPage(carts.change(change, promoted), catalog.promotions(promoted));
  }

  @Override
  public Customers.Known customerRegistration(int customer) {
    return known(customer);
  }

  @Override
  public BuyRequest.Quote buyRequest(BuyRequest.Buyer buyer, int cart) {
    return buyRequest.quote(buyer, cart);
  }

  @Override
  public BuyConfirm.Receipt buyConfirm(BuyConfirm.Purchase purchase) {
    return buyConfirm.confirm(purchase);
  }

  @Override
  public Customers.Known orderInquiry(int customer) {
    return known(customer);
  }

  @Override
  @Transactional(readOnly = true)
  public OrderPage orderDisplay(Customers.Login login) {
    Orders.Order order = orders.latest(customers.authenticate(login));
    return new OrderPage(order, order == null ? List.of() : orders.lines(order.id()));
  }

  @Override
  public Catalog.Book adminRequest(int item) {
    return catalog.book(item);
  }

  @Override
  public AdminConfirm.Revised adminConfirm(AdminConfirm.Revision revision) {
    return adminConfirm.revise(revision);
  }

  private Customers.Known known(int customer) {
    return customer == 0 ? Customers.Known.STRANGER : customers.known(customer);
  }
}
