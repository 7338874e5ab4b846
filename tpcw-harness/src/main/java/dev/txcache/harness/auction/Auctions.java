package dev.txcache.harness.auction;

import java.util.List;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.service.annotation.GetExchange;
import org.springframework.web.service.annotation.HttpExchange;
import org.springframework.web.service.annotation.PostExchange;

/** RUBiS's interactions, in process or as JSON over HTTP. */
@HttpExchange("/api")
public interface Auctions {
  record Login(String nickname, String password) {}

  /** What a user has bid on, bought and sold, and what is said of them. */
  record AboutMe(
      Pages.UserPage user,
      List<Involvement> bids,
      List<Involvement> purchases,
      List<Pages.Listed> selling,
      List<Pages.Listed> sold) {}

  /** The amount is the user's highest bid, or the quantity bought. */
  record Involvement(Pages.Listed item, String seller, double amount) {}

  /** Stands for the nine pages that are only links or a form. */
  @GetExchange("/form")
  String form(@RequestParam String name);

  @GetExchange("/categories")
  List<Lookups.Named> browseCategories();

  @GetExchange("/regions")
  List<Lookups.Named> browseRegions();

  @PostExchange("/categories-to-sell-in")
  List<Lookups.Named> selectCategoryToSellItem(@RequestBody Login login);

  @GetExchange("/items-in-category")
  List<Pages.Listed> searchItemsInCategory(@RequestParam int category, @RequestParam int page);

  @GetExchange("/items-in-region")
  List<Pages.Listed> searchItemsInRegion(
      @RequestParam int region, @RequestParam int category, @RequestParam int page);

  @GetExchange("/item")
  Pages.ItemPage viewItem(@RequestParam int item);

  @GetExchange("/user")
  Pages.UserPage viewUserInfo(@RequestParam int user);

  @GetExchange("/bid-history")
  Pages.HistoryPage viewBidHistory(@RequestParam int item);

  @PostExchange("/buy-now")
  Pages.FormPage buyNow(@RequestBody Login login, @RequestParam int item);

  @PostExchange("/put-bid")
  Pages.ItemPage putBid(@RequestBody Login login, @RequestParam int item);

  @PostExchange("/put-comment")
  Pages.FormPage putComment(
      @RequestBody Login login, @RequestParam int recipient, @RequestParam int item);

  @PostExchange("/about-me")
  AboutMe aboutMe(@RequestBody Login login);

  /** Returns the new user's id, or zero if the nickname is taken. */
  @PostExchange("/users")
  int registerUser(@RequestBody Trades.NewUser user);

  /** Returns the new item's id. */
  @PostExchange("/items")
  int registerItem(@RequestBody Trades.NewItem item);

  /** Returns the number of bids that the item now has. */
  @PostExchange("/bids")
  int storeBid(@RequestBody Trades.NewBid bid);

  @PostExchange("/purchases")
  void storeBuyNow(@RequestBody Trades.NewPurchase purchase);

  @PostExchange("/comments")
  void storeComment(@RequestBody Trades.NewComment comment);
}
