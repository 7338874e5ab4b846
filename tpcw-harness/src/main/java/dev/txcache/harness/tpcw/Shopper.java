package dev.txcache.harness.tpcw;

import dev.txcache.harness.bookstore.Bookstore;
import dev.txcache.harness.bookstore.BuyConfirm;
import dev.txcache.harness.bookstore.Catalog;
import dev.txcache.harness.bookstore.ProductDetail;
import dev.txcache.harness.engine.ClosedLoop;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Browses and buys, in the proportions that TPC-W's shopping mix gives these five interactions. */
public final class Shopper implements ClosedLoop.Client {
  private static final int HOME = 160;
  private static final int NEW_PRODUCTS = HOME + 50;
  private static final int BEST_SELLERS = NEW_PRODUCTS + 50;
  private static final int PRODUCT_DETAIL = BEST_SELLERS + 170;
  private static final int BUY_CONFIRM = PRODUCT_DETAIL + 12;

  private final Bookstore store;
  private final Scale scale;
  private final Ledger ledger;
  private final Draws draw;

  private int customer;
  private List<Catalog.Listed> lastList = List.of();

  public static List<Shopper> crowd(Bookstore store, Scale scale, int size) {
    Ledger ledger = new Ledger(scale);
    return IntStream.range(0, size)
        .mapToObj(seed -> new Shopper(store, scale, ledger, seed))
        .toList();
  }

  private Shopper(Bookstore store, Scale scale, Ledger ledger, int seed) {
    this.store = store;
    this.scale = scale;
    this.ledger = ledger;
    this.draw = new Draws(seed);
    this.customer = draw.customer(scale.customers());
  }

  @Override
  public boolean request() {
    int choice = draw.between(1, BUY_CONFIRM);
    if (choice <= HOME) {
      store.home().show(customer, anyItem());
    } else if (choice <= NEW_PRODUCTS) {
      lastList = store.newProducts().show(draw.oneOf(Draws.SUBJECTS), anyItem()).books();
    } else if (choice <= BEST_SELLERS) {
      lastList = store.bestSellers().show(draw.oneOf(Draws.SUBJECTS), anyItem()).books();
    } else if (choice <= PRODUCT_DETAIL) {
      return lookAt(listedItem());
    } else {
      buy();
    }
    return true;
  }

  private boolean lookAt(int item) {
    long confirmed = ledger.confirmed(item);
    ProductDetail.Page page = store.productDetail().show(item);
    return Ledger.balances(page) && page.sold() >= confirmed;
  }

  /** A purchase ends the visit. */
  private void buy() {
    Map<Integer, Integer> quantities = new HashMap<>();
    for (int lines = draw.between(1, 3); lines > 0; lines--) {
      quantities.merge(listedItem(), 1, Integer::sum);
    }
    int cart = store.shoppingCart().fill(customer, quantities);
    BuyConfirm.Payment payment =
        new BuyConfirm.Payment(draw.oneOf(Draws.CARDS), draw.digits(16), draw.letters(14, 30));
    store
        .buyConfirm()
        .confirm(cart, payment, draw.oneOf(Draws.SHIPPING), draw.between(1, 7))
        .soldByItem()
        .forEach(ledger::confirm);
    customer = draw.customer(scale.customers());
  }

  private int listedItem() {
    return lastList.isEmpty() ? anyItem() : draw.oneOf(lastList).id();
  }

  private int anyItem() {
    return draw.between(1, scale.items());
  }
}
