package dev.txcache.harness.rubis;

import dev.txcache.Freshness;
import dev.txcache.harness.auction.Auctions;
import dev.txcache.harness.auction.Lookups;
import dev.txcache.harness.auction.Pages;
import dev.txcache.harness.auction.Trades;
import dev.txcache.harness.contenders.Application;
import dev.txcache.harness.engine.Client;
import dev.txcache.harness.engine.Draws;
import dev.txcache.harness.engine.Transitions;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** RUBiS's client. It follows the links of each reply, and checks what the reply shows. */
public final class Bidder implements Client {
  private static final int LONGEST_SESSION = 1000;

  /** A request, with all that it takes to make it again. */
  private record Visit(
      Interaction page, int region, int category, int number, int item, int user) {}

  private final Auctions site;
  private final Population population;
  private final Transitions<Interaction> transitions;
  private final Ledger ledger;
  private final Draws draw;
  private final Deque<Visit> history = new ArrayDeque<>();

  private Duration staleness = Application.STALENESS;
  private @Nullable Freshness freshness;

  private int self;
  private int pagesLeft;
  private Visit last;

  // What the last reply has offered.
  private boolean leadsHome = true;
  private List<Integer> itemLinks = List.of();
  private int userLink;
  private List<Integer> pageLinks = List.of();
  private double price;
  private int available;

  Bidder(
      Auctions site,
      Population population,
      Transitions<Interaction> transitions,
      Ledger ledger,
      Draws draw) {
    this.site = site;
    this.population = population;
    this.transitions = transitions;
    this.ledger = ledger;
    this.draw = draw;
    this.last =
        new Visit(
            Interaction.HOME,
            1,
            1,
            0,
            population.oldItems() + draw.between(1, population.activeItems()),
            1);
  }

  /** Overrides the site's own staleness, which is possible only in process. */
  public void allow(Duration limit) {
    staleness = limit;
    freshness = Freshness.staleness(limit);
  }

  @Override
  public boolean request() throws SQLException {
    last = next();
    itemLinks = List.of();
    userLink = 0;
    pageLinks = List.of();
    leadsHome = false;
    try {
      return freshness == null ? visit() : freshness.get(this::visit);
    } catch (RuntimeException e) {
      leadsHome = true;
      throw e;
    }
  }

  @Override
  public String lastKind() {
    return last.page.name();
  }

  private Visit next() {
    Interaction page = leadsHome ? Interaction.HOME : transitions.after(last.page, draw);
    if (page == Interaction.END_OF_SESSION || --pagesLeft < 0) {
      self = draw.between(1, population.users());
      pagesLeft = LONGEST_SESSION;
      page = Interaction.HOME;
    } else if (page == Interaction.BACK && !history.isEmpty()) {
      return history.pop();
    } else if (page == Interaction.BACK) {
      page = Interaction.HOME;
    }
    if (transitions.leads(page, Interaction.BACK)) {
      history.push(last);
    } else {
      history.clear();
    }
    return new Visit(
        page,
        draw.between(1, Population.REGIONS),
        draw.between(1, Population.CATEGORIES),
        pageLinks.isEmpty() ? 0 : draw.oneOf(pageLinks),
        itemLinks.isEmpty() ? last.item : draw.oneOf(itemLinks),
        userLink == 0 ? last.user : userLink);
  }

  private boolean visit() {
    Auctions.Login login = Population.login(self);
    int owed = ledger.owed(last.item, staleness);
    return switch (last.page) {
      case BROWSE_CATEGORIES, BROWSE_CATEGORIES_IN_REGION ->
          site.browseCategories().size() == Population.CATEGORIES;
      case BROWSE_REGIONS -> site.browseRegions().size() == Population.REGIONS;
      case SELECT_CATEGORY_TO_SELL_ITEM ->
          site.selectCategoryToSellItem(login).size() == Population.CATEGORIES;
      case SEARCH_ITEMS_IN_CATEGORY -> read(site.searchItemsInCategory(last.category, last.number));
      case SEARCH_ITEMS_IN_REGION ->
          read(site.searchItemsInRegion(last.region, last.category, last.number));
      case VIEW_ITEM -> read(site.viewItem(last.item), owed);
      case VIEW_USER_INFO -> read(site.viewUserInfo(last.user));
      case VIEW_BID_HISTORY -> read(site.viewBidHistory(last.item), owed);
      case PUT_BID -> read(site.putBid(login, last.item), owed);
      case BUY_NOW -> read(site.buyNow(login, last.item), self);
      case PUT_COMMENT -> read(site.putComment(login, last.user, last.item), last.user);
      case ABOUT_ME -> read(site.aboutMe(login));
      case REGISTER_USER -> register();
      case REGISTER_ITEM ->
          site.registerItem(Population.drawItem(draw, self, last.category, draw.between(1, 5000)))
              > population.items();
      case STORE_BID -> bid();
      case STORE_BUY_NOW -> {
        site.storeBuyNow(new Trades.NewPurchase(self, last.item, draw.between(1, available)));
        yield true;
      }
      case STORE_COMMENT -> {
        site.storeComment(
            new Trades.NewComment(
                self,
                last.user,
                last.item,
                draw.oneOf(Population.RATINGS),
                Population.text(draw, 2048)));
        yield true;
      }
      default -> site.form(last.page.name()).equals(last.page.name());
    };
  }

  private boolean read(List<Pages.Listed> items) {
    itemLinks = items.stream().map(Pages.Listed::id).toList();
    pageLinks =
        Stream.of(last.number - 1, items.size() == Pages.LENGTH ? last.number + 1 : -1)
            .filter(number -> number >= 0)
            .toList();
    leadsHome = items.isEmpty();
    return items.size() <= Pages.LENGTH;
  }

  private boolean read(Pages.ItemPage page, int owed) {
    consider(page.item());
    price = page.price();
    return page.bids() == page.item().bids() && page.bids() >= owed;
  }

  private boolean read(Pages.FormPage page, int user) {
    consider(page.item());
    userLink = 0;
    return page.user().id() == user;
  }

  /** An old item can only be looked at. */
  private void consider(Lookups.Item item) {
    userLink = item.seller();
    available = Math.max(1, item.quantity());
    leadsHome = item.old() && last.page != Interaction.VIEW_ITEM;
  }

  private boolean read(Pages.UserPage page) {
    userLink = page.comments().isEmpty() ? 0 : page.comments().get(0).author();
    return page.user().rating() == page.comments().stream().mapToInt(Lookups.Comment::rating).sum();
  }

  private boolean read(Pages.HistoryPage page, int owed) {
    userLink = page.bids().isEmpty() ? 0 : page.bids().get(0).user();
    double highest =
        page.bids().stream().mapToDouble(Lookups.Bid::maxBid).max().orElse(page.item().price());
    return page.bids().size() == page.item().bids()
        && page.bids().size() >= owed
        && highest == page.item().price();
  }

  private boolean read(Auctions.AboutMe page) {
    itemLinks =
        Stream.of(
                page.bids().stream().map(Auctions.Involvement::item),
                page.purchases().stream().map(Auctions.Involvement::item),
                page.selling().stream(),
                page.sold().stream())
            .flatMap(items -> items.map(Pages.Listed::id))
            .toList();
    return read(page.user())
        && page.bids().stream().allMatch(bid -> bid.amount() <= bid.item().price());
  }

  private boolean register() {
    Auctions.Login login = Population.login(population.users() + draw.between(1, 1_000_000));
    int id =
        site.registerUser(
            new Trades.NewUser(
                draw.letters(5, 12),
                draw.letters(5, 12),
                login.nickname(),
                login.password(),
                login.nickname() + "@example.com",
                "Region " + last.region));
    leadsHome = id == 0;
    return id == 0 || id > population.users();
  }

  private boolean bid() {
    int step = draw.between(1, 10);
    int bids =
        site.storeBid(
            new Trades.NewBid(
                self,
                last.item,
                draw.between(1, available),
                price + 1 + step,
                price + 1 + 2 * step));
    ledger.confirm(last.item, bids);
    return bids > 0;
  }
}
