package dev.txcache.harness.auction;

import dev.txcache.Staleness;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.List;
import org.springframework.context.annotation.Import;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.RestController;

/**
 * Checks logins, and hands each interaction to its page or trade. What is only read may be 30
 * seconds old.
 */
@RestController
@Staleness("30s")
@Import({Lookups.class, Pages.class, Trades.class})
public class AuctionSite implements Auctions {
  private static final int RECENT_DAYS = 30;

  private final Lookups lookups;
  private final Pages pages;
  private final Trades trades;

  AuctionSite(Lookups lookups, Pages pages, Trades trades) {
    this.lookups = lookups;
    this.pages = pages;
    this.trades = trades;
  }

  @Override
  public String form(String name) {
    return name;
  }

  @Override
  public List<Lookups.Named> browseCategories() {
    return lookups.categories();
  }

  @Override
  public List<Lookups.Named> browseRegions() {
    return lookups.regions();
  }

  @Override
  public List<Lookups.Named> selectCategoryToSellItem(Login login) {
    logIn(login);
    return lookups.categories();
  }

  @Override
  public List<Pages.Listed> searchItemsInCategory(int category, int page) {
    return pages.inCategory(category, page);
  }

  @Override
  public List<Pages.Listed> searchItemsInRegion(int region, int category, int page) {
    return pages.inRegion(region, category, page);
  }

  @Override
  public Pages.ItemPage viewItem(int item) {
    return pages.item(item);
  }

  @Override
  public Pages.UserPage viewUserInfo(int user) {
    return pages.user(user);
  }

  @Override
  public Pages.HistoryPage viewBidHistory(int item) {
    return pages.history(item);
  }

  @Override
  public Pages.FormPage buyNow(Login login, int item) {
    return pages.form(item, logIn(login));
  }

  @Override
  public Pages.ItemPage putBid(Login login, int item) {
    logIn(login);
    return pages.item(item);
  }

  @Override
  public Pages.FormPage putComment(Login login, int recipient, int item) {
    logIn(login);
    return pages.form(item, recipient);
  }

  /** The clock is read here, so that the look-ups need not read it. */
  @Override
  @Transactional(readOnly = true)
  public AboutMe aboutMe(Login login) {
    int user = logIn(login);
    LocalDateTime now = LocalDateTime.now(ZoneId.systemDefault());
    LocalDateTime recently = now.minusDays(RECENT_DAYS);
    List<Pages.Listed> sales = lookups.salesBy(user);
    return new AboutMe(
        pages.user(user),
        lookups.bidsBy(user).stream().map(this::involvement).toList(),
        lookups.purchasesBy(user).stream()
            .filter(each -> each.date().isAfter(recently))
            .map(this::involvement)
            .toList(),
        sales.stream().filter(item -> item.ends().isAfter(now)).toList(),
        sales.stream()
            .filter(item -> item.ends().isAfter(recently) && !item.ends().isAfter(now))
            .toList());
  }

  @Override
  public int registerUser(Trades.NewUser user) {
    return trades.register(user);
  }

  @Override
  public int registerItem(Trades.NewItem item) {
    return trades.list(item);
  }

  @Override
  public int storeBid(Trades.NewBid bid) {
    return trades.bid(bid);
  }

  @Override
  public void storeBuyNow(Trades.NewPurchase purchase) {
    trades.buy(purchase);
  }

  @Override
  public void storeComment(Trades.NewComment comment) {
    trades.comment(comment);
  }

  private Involvement involvement(Lookups.Stake stake) {
    Lookups.Item item = lookups.item(stake.item());
    return new Involvement(
        Pages.Listed.of(item), lookups.user(item.seller()).nickname(), stake.amount());
  }

  private int logIn(Login login) {
    int user = lookups.login(login.nickname(), login.password());
    if (user == 0) {
      throw new IllegalArgumentException("The nickname or the password is wrong.");
    }
    return user;
  }
}
