package dev.txcache.harness.bookstore.web;

import static java.util.Objects.requireNonNull;

import dev.txcache.harness.bookstore.Address;
import dev.txcache.harness.bookstore.AdminConfirm;
import dev.txcache.harness.bookstore.BuyConfirm;
import dev.txcache.harness.bookstore.BuyRequest;
import dev.txcache.harness.bookstore.Carts;
import dev.txcache.harness.bookstore.Catalog;
import dev.txcache.harness.bookstore.Customers;
import dev.txcache.harness.bookstore.Refusal;
import dev.txcache.harness.bookstore.Storefront;
import jakarta.servlet.http.HttpSession;
import java.math.BigDecimal;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import org.springframework.beans.TypeMismatchException;
import org.springframework.http.HttpStatus;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.ServletRequestBindingException;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.servlet.ModelAndView;

/**
 * Shows each interaction of the {@link Storefront} as a page. Like TPC-W's store, it lets anyone
 * revise a book.
 */
@Controller
public class Shop {
  private static final String QUANTITY = "quantity-";

  private final Storefront store;
  private final int items;

  Shop(Storefront store, JdbcClient jdbc) {
    this.store = store;
    this.items = jdbc.sql("SELECT max(i_id) FROM item").query(Integer.class).single();
  }

  @GetMapping("/")
  ModelAndView home(HttpSession session) {
    return view("home", store.home(Visitor.of(session).customer, anyItem()))
        .addObject("subjects", Catalog.SUBJECTS);
  }

  @GetMapping("/new-products")
  ModelAndView newProducts(@RequestParam String subject) {
    return list("New in " + subject, store.newProducts(known(subject), anyItem()));
  }

  @GetMapping("/best-sellers")
  ModelAndView bestSellers(@RequestParam String subject) {
    return list("Best sellers in " + subject, store.bestSellers(known(subject), anyItem()));
  }

  @GetMapping("/books/{item}")
  ModelAndView productDetail(@PathVariable int item) {
    return view("book", store.productDetail(item));
  }

  @GetMapping("/search")
  ModelAndView searchRequest() {
    return view("search", store.searchRequest(anyItem()));
  }

  @GetMapping("/results")
  ModelAndView searchResults(@RequestParam Storefront.Search by, @RequestParam String text) {
    return list("Results for " + text, store.searchResults(by, text, anyItem()));
  }

  @GetMapping("/cart")
  ModelAndView shoppingCart(HttpSession session) {
    return view("cart", change(session, 0, Map.of()));
  }

  @PostMapping("/cart")
  String changeCart(
      HttpSession session,
      @RequestParam(defaultValue = "0") int add,
      @RequestParam Map<String, String> form) {
    Map<Integer, Integer> quantities = new TreeMap<>();
    form.forEach(
        (name, value) -> {
          if (name.startsWith(QUANTITY)) {
            quantities.put(
                Integer.valueOf(name.substring(QUANTITY.length())), Integer.valueOf(value));
          }
        });
    change(session, add, quantities);
    return "redirect:/cart";
  }

  @GetMapping("/checkout")
  ModelAndView customerRegistration(HttpSession session) {
    return view("registration", store.customerRegistration(Visitor.of(session).customer));
  }

  @PostMapping(path = "/checkout", params = "userName")
  ModelAndView buyRequest(HttpSession session, Customers.Login login) {
    return quote(session, new BuyRequest.Buyer(login, null));
  }

  @PostMapping("/checkout")
  ModelAndView buyRequest(
      HttpSession session,
      @RequestParam String firstName,
      @RequestParam String lastName,
      @RequestParam String phone,
      @RequestParam String email,
      Address address) {
    return quote(
        session,
        new BuyRequest.Buyer(
            null, new Customers.Newcomer(firstName, lastName, phone, email, address)));
  }

  @PostMapping("/pay")
  ModelAndView buyConfirm(
      HttpSession session,
      @RequestParam String cardType,
      @RequestParam String cardNumber,
      @RequestParam String cardName,
      @RequestParam String shipping,
      Address address) {
    Visitor visitor = Visitor.of(session);
    BuyConfirm.Payment payment =
        new BuyConfirm.Payment(cardType, cardNumber.replace(" ", ""), cardName);
    boolean goesElsewhere = address.street1() != null && !address.street1().isBlank();
    return view(
        "receipt",
        store.buyConfirm(
            new BuyConfirm.Purchase(
                visitor.cart, payment, shipping, goesElsewhere ? address : null)));
  }

  @GetMapping("/order")
  ModelAndView orderInquiry(HttpSession session) {
    return view("inquiry", store.orderInquiry(Visitor.of(session).customer));
  }

  @PostMapping("/order")
  ModelAndView orderDisplay(Customers.Login login) {
    return view("order", store.orderDisplay(login));
  }

  @GetMapping("/books/{item}/revise")
  ModelAndView adminRequest(@PathVariable int item) {
    return view("revise", store.adminRequest(item));
  }

  @PostMapping("/books/{item}/revise")
  ModelAndView adminConfirm(
      @PathVariable int item,
      @RequestParam BigDecimal cost,
      @RequestParam String image,
      @RequestParam String thumbnail) {
    return view(
        "revised", store.adminConfirm(new AdminConfirm.Revision(item, cost, image, thumbnail)));
  }

  @ExceptionHandler(Refusal.class)
  ModelAndView refuse(Refusal refusal) {
    return new ModelAndView(
        "error", Map.of("reason", requireNonNull(refusal.getMessage())), HttpStatus.BAD_REQUEST);
  }

  @ExceptionHandler({
    NumberFormatException.class,
    TypeMismatchException.class,
    ServletRequestBindingException.class
  })
  ModelAndView refuse() {
    return refuse(new Refusal("A field is missing, or is not of the kind that the form asks for."));
  }

  private Storefront.CartPage change(
      HttpSession session, int add, Map<Integer, Integer> quantities) {
    Visitor visitor = Visitor.of(session);
    Storefront.CartPage page =
        store.shoppingCart(new Carts.Change(visitor.cart, add, quantities), anyItem());
    visitor.cart = page.cart().id();
    return page;
  }

  private ModelAndView quote(HttpSession session, BuyRequest.Buyer buyer) {
    Visitor visitor = Visitor.of(session);
    BuyRequest.Quote quote = store.buyRequest(buyer, visitor.cart);
    visitor.customer = quote.account().id();
    return view("quote", quote)
        .addObject("cards", BuyConfirm.CARDS)
        .addObject("carriers", BuyConfirm.SHIPPING);
  }

  private static String known(String subject) {
    if (!Catalog.SUBJECTS.contains(subject)) {
      throw new Refusal("There is no subject " + subject + ".");
    }
    return subject;
  }

  private static ModelAndView list(String title, Storefront.ListPage page) {
    return view("list", page).addObject("title", title);
  }

  private static ModelAndView view(String name, Object page) {
    return new ModelAndView(name, "page", page);
  }

  private int anyItem() {
    return 1 + ThreadLocalRandom.current().nextInt(items);
  }
}
