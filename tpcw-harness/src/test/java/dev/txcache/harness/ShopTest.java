package dev.txcache.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.txcache.harness.engine.Child;
import dev.txcache.harness.engine.Sql;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;

/** A person's visit to {@code ./txcache demo --serve}, in Chromium. */
@Tag("slow")
class ShopTest {
  private static Child shop;
  private static String database;
  private static String address;
  private static ChromeDriver browser;

  @BeforeAll
  static void open() throws IOException {
    ChromeOptions options =
        new ChromeOptions()
            .setBinary(Commands.require("chromium"))
            .addArguments(
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--window-size=1000,900");
    if (System.getProperty("user.name").equals("root")) {
      options.addArguments("--no-sandbox");
    }
    ChromeDriverService driver =
        new ChromeDriverService.Builder()
            .usingDriverExecutable(new File(Commands.require("chromedriver")))
            .build();
    shop =
        new Child(
            Cluster.CHECKOUT.resolve("txcache").toString(),
            "demo",
            "--serve",
            "--quick",
            "--port",
            "0");
    Iterator<String> lines =
        shop.output()
            .lines()
            .filter(line -> line.matches("Its database is .*|The bookstore is open at .*"))
            .map(line -> line.replaceFirst(".* ", ""))
            .iterator();
    database = lines.next();
    address = lines.next();
    browser = new ChromeDriver(driver, options);
  }

  @AfterAll
  static void close() {
    if (browser != null) {
      browser.quit();
    }
    if (shop != null) {
      shop.close();
    }
  }

  @BeforeEach
  void arrive() {
    browser.get(address);
    browser.manage().deleteAllCookies();
    browser.get(address);
  }

  @Test
  void aNewCustomerBuysABookAndFindsTheOrder() throws IOException {
    photograph("home");
    follow(By.linkText("Best sellers"));
    follow(By.cssSelector("ol a"));
    photograph("book");
    String book = browser.getCurrentUrl();
    String title = text(By.tagName("h1"));
    long sold = Long.parseLong(text(By.id("sold")));

    press("Add to cart");
    type(By.cssSelector("input[type=number]"), "3");
    press("Update");
    photograph("cart");
    follow(By.linkText("Check out"));
    Map.of(
            "firstName",
            "<b>Zoë</b>",
            "lastName",
            "O'Neil",
            "phone",
            "555",
            "email",
            "zoe@example.com",
            "street1",
            "1 High St",
            "city",
            "Town",
            "state",
            "ST",
            "zip",
            "12345")
        .forEach((name, value) -> type(By.name(name), value));
    press("Register");
    photograph("quote");
    String user = text(By.id("user"));
    String total = text(By.id("total"));
    press("Pay");
    String order = text(By.id("order"));
    assertThat(text(By.id("total"))).isEqualTo(total);

    follow(By.linkText("Your last order"));
    type(By.name("password"), user.toLowerCase(Locale.ROOT));
    press("Show it");
    assertThat(text(By.id("order"))).isEqualTo(order);
    assertThat(text(By.tagName("main"))).contains(title, total, "1 High St");
    browser.get(book);
    assertThat(text(By.id("sold"))).isEqualTo(Long.toString(sold + 3));
    browser.get(address);
    assertThat(text(By.tagName("h1"))).isEqualTo("Welcome back, <b>Zoë</b> O'Neil");
  }

  @Test
  void aPriceFollowsTheAdministratorAndPlainSql() throws SQLException {
    follow(By.linkText("New"));
    follow(By.cssSelector("ol a"));
    follow(By.linkText("Revise this book"));
    type(By.name("cost"), "12.34");
    press("Save");
    follow(By.cssSelector("main a"));
    assertThat(text(By.id("cost"))).isEqualTo("12.34");

    Sql.execute(database, "UPDATE item SET i_cost = 56.78 WHERE i_cost = 12.34");
    await()
        .untilAsserted(
            () -> {
              browser.navigate().refresh();
              assertThat(text(By.id("cost"))).isEqualTo("56.78");
            });
  }

  @Test
  void aSearchFindsTheStartOfAnyWordAndTakesTextAsText() {
    search("river");
    assertThat(browser.findElements(By.cssSelector("ol a")))
        .hasSize(50)
        .allMatch(link -> (" " + link.getText()).contains(" RIVER"));
    for (String absent : List.of("iver", "%", "<i>'\\")) {
      search(absent);
      assertThat(text(By.tagName("body"))).contains("Results for " + absent, "No book matches.");
    }
  }

  @Test
  void aMistakeIsExplainedAndLosesNoCart() {
    browser.get(address + "/books/7");
    press("Add to cart");
    follow(By.linkText("Check out"));
    type(By.name("userName"), "OG");
    type(By.name("password"), "wrong");
    press("Log in");
    assertThat(text(By.id("reason"))).contains("password is wrong");

    browser.get(address + "/checkout");
    type(By.name("userName"), "OG");
    type(By.name("password"), "og");
    press("Log in");
    press("Pay");
    assertThat(text(By.tagName("h1"))).isEqualTo("Thank you");
    browser.navigate().refresh();
    assertThat(text(By.id("reason"))).isEqualTo("The cart is empty.");
    browser.get(address + "/books/999999");
    assertThat(text(By.id("reason"))).isEqualTo("There is no book 999999.");
  }

  private static void search(String text) {
    follow(By.linkText("Search"));
    type(By.name("text"), text);
    press("Search");
  }

  private static void press(String button) {
    follow(By.xpath("//button[text() = '" + button + "']"));
  }

  private static void follow(By target) {
    browser.executeScript("window.isOld = true");
    browser.findElement(target).click();
    await()
        .ignoreExceptions()
        .until(
            () ->
                browser.executeScript("return !window.isOld && document.readyState === 'complete'"),
            Boolean.TRUE::equals);
  }

  private static void type(By field, String text) {
    browser.findElement(field).clear();
    browser.findElement(field).sendKeys(text);
  }

  private static String text(By element) {
    return browser.findElement(element).getText();
  }

  private static void photograph(String page) throws IOException {
    Files.write(
        Path.of("target", "shop-" + page + ".png"), browser.getScreenshotAs(OutputType.BYTES));
  }
}
