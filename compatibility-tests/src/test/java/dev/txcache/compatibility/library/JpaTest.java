package dev.txcache.compatibility.library;

import static dev.txcache.TxCacheAssertions.assertHit;
import static dev.txcache.TxCacheAssertions.assertInvalidated;
import static dev.txcache.TxCacheAssertions.assertMiss;
import static dev.txcache.compatibility.Wire.withSql;
import static dev.txcache.compatibility.Wire.withoutSql;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.TxCache;
import dev.txcache.compatibility.Apps;
import dev.txcache.compatibility.Wire;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Polls;
import jakarta.persistence.EntityManager;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.Pageable;
import org.springframework.data.domain.Sort;
import org.springframework.jdbc.core.JdbcTemplate;

/** Spring Data JPA and Hibernate. */
class JpaTest {
  private static final Database DATABASE = Cluster.shared().newDatabase();
  private static ConfigurableApplicationContext context;

  private final Shelf shelf = context.getBean(Shelf.class);
  private final Authors authors = context.getBean(Authors.class);

  /** One connection is enough for all of it. */
  @BeforeAll
  static void start() {
    context =
        Apps.start(
            DATABASE,
            List.of(Library.class),
            "spring.datasource.hikari.maximum-pool-size=1",
            "spring.datasource.hikari.connection-timeout=3000");
  }

  @AfterAll
  static void stop() {
    context.close();
    DATABASE.close();
  }

  @BeforeEach
  void load() {
    context.getBean(JdbcTemplate.class).batchUpdate(Library.SCHEMA);
  }

  private static void rename(String name) {
    DATABASE.execute("UPDATE author SET name = '" + name + "' WHERE id = 1");
  }

  private static void inView(Consumer<EntityManager> request) {
    Apps.inView(context, request);
  }

  @Test
  void repositoryMethodsProjectionsAndPagesAreCached() {
    Pageable first = PageRequest.of(0, 2, Sort.by("id"));
    assertThat(Apps.loaded(() -> authors.countByName("Ann"))).isOne();
    assertThat(Apps.loaded(() -> authors.findAllBy(first)).getTotalElements()).isEqualTo(3);
    assertMiss(() -> authors.findNamedById(1));
    assertThat(assertHit(() -> authors.findNamedById(1)).shouted()).isEqualTo("Ann!");

    rename("Al");
    assertThat(assertInvalidated(() -> authors.countByName("Ann"))).isZero();
    assertThat(assertInvalidated(() -> authors.findAllBy(first)))
        .contains(new Authors.Summary(1, "Al"));
    assertThat(assertInvalidated(() -> authors.findNamedById(1)).getName()).isEqualTo("Al");
  }

  @Test
  void lazyLoadsNeedNoTransactionsOfTheirOwn() {
    JdbcTemplate jdbc = context.getBean(JdbcTemplate.class);
    // A query must have run once, under a lease, before it can do without one.
    Polls.soon()
        .untilAsserted(
            () -> {
              jdbc.update("UPDATE author SET name = name || '.'");
              inView(
                  session ->
                      assertThat(Wire.record(() -> shelf.booksOfTwo(1)).sql())
                          .filteredOn(sql -> !sql.contains("txcache.enter"))
                          .hasSize(4));
            });
    int books = assertHit(() -> shelf.booksOfTwo(1));
    jdbc.update("DELETE FROM book WHERE id = 2");
    inView(session -> assertThat(shelf.booksOfTwo(1)).isEqualTo(books - 1));
  }

  @Test
  void aLoadedEntityIsCopiedWithItsChildren() {
    assertMiss(() -> authors.findWithBooksById(1)).orElseThrow().books.clear();
    Author hit = assertHit(() -> authors.findWithBooksById(1)).orElseThrow();
    assertThat(hit.books).hasSize(2).allMatch(book -> book.author == hit);
    DATABASE.execute("DELETE FROM book WHERE id = 2");
    assertThat(assertInvalidated(() -> authors.findWithBooksById(1)).orElseThrow().books)
        .hasSize(1);
  }

  @Test
  void anEntityAlreadyInTheContextIsNeverWhatIsCached() {
    for (boolean inTransaction : List.of(false, true)) {
      rename("old");
      inView(
          session -> {
            Author held = authors.findById(1).orElseThrow();
            rename("new");
            Callable<String> call =
                () ->
                    inTransaction
                        ? Apps.transaction(context, true).execute(status -> shelf.twice(1))
                        : shelf.twice(1);
            assertThat(Apps.loaded(call)).as("as without a cache").isEqualTo("oldnew");
            assertThat(session.contains(held)).isTrue();
            assertThat(held.getBooks()).hasSize(2);
            rename("newer");
            assertThat(assertInvalidated(call)).isEqualTo("oldnewer");
          });
      assertThat(Apps.loaded(() -> shelf.twice(1))).isEqualTo("newernewer");
    }
  }

  @Test
  void anUnflushedChangeShowsToItsWriterAlone() {
    Apps.loaded(() -> shelf.name(1));
    Apps.transaction(context, false)
        .executeWithoutResult(
            status -> {
              authors.findById(1).orElseThrow().name = "Al";
              assertThat(shelf.name(1)).isEqualTo("Al");
              assertThat(CompletableFuture.supplyAsync(() -> shelf.name(1)).join())
                  .isEqualTo("Ann");
            });
    assertThat(assertInvalidated(() -> shelf.name(1))).isEqualTo("Al");

    Apps.transaction(context, true)
        .executeWithoutResult(
            status -> {
              authors.findById(2).orElseThrow().name = "never saved";
              assertThat(shelf.name(2)).as("as without a cache").isEqualTo("never saved");
            });
    assertThat(Apps.loaded(() -> shelf.name(2))).isEqualTo("Bo");
  }

  @Test
  void anEntityWithLazyStateHitsAndIsNotHollow() {
    for (int request = 0; request < 3; request++) {
      boolean contextIsUsed = request > 0;
      inView(
          session -> {
            if (contextIsUsed) {
              assertThat(authors.findById(2)).isPresent();
            }
            Callable<Integer> books = () -> shelf.lazy(1).getBooks().size();
            assertThat(contextIsUsed ? withoutSql(books) : withSql(books)).isEqualTo(2);
          });
    }
    assertThat(shelf.lazy(1).getName()).isEqualTo("Ann");
    assertThat(context.getBean(TxCache.class).statistics().uncacheable().toString())
        .contains("Author.books");
  }

  @Test
  void aSaveInACacheableMethodIsNeitherSkippedNorDoubled() {
    assertThat(shelf.registered(100)).isEqualTo(4);
    for (int expected : new int[] {5, 6}) {
      inView(
          session -> {
            assertThat(authors.findById(2)).isPresent();
            assertThat(shelf.registered(100)).isEqualTo(expected);
          });
    }
  }

  @Test
  void whatAWritingMethodReturnsCanStillLoad() {
    for (int id : new int[] {50, 51}) {
      inView(
          session -> {
            assertThat(authors.findById(2)).isPresent();
            assertThat(shelf.created(id).getName()).isEqualTo("Ann");
          });
    }
    assertThat(authors.count()).isEqualTo(5);
  }

  @Test
  void anEntityThatIsNotInTheKeyKeepsAResultFromBeingStored() {
    for (int books : new int[] {2, 0}) {
      inView(
          session -> {
            Author author = authors.findById(1).orElseThrow();
            assertThat(author.getBooks()).hasSize(books);
            assertThat(shelf.shelved(author)).isEqualTo(3 + books);
          });
      DATABASE.execute("DELETE FROM book");
    }
  }

  @Test
  void aManagedArgumentIsTheObjectThatTheMethodLoads() {
    inView(session -> assertThat(shelf.wrote(session.find(Author.class, 1), 1)).isTrue());
  }

  @Test
  void anEntityIsManagedByAnOpenContextThoughItIsCached() {
    assertMiss(() -> authors.findWithBooksById(1));
    inView(
        session ->
            assertThat(session.contains(authors.findWithBooksById(1).orElseThrow())).isTrue());
    assertHit(() -> authors.findWithBooksById(1));
  }

  @Test
  void aTransactionOfHitsBorrowsNothingAndItsSqlSeesTheirSnapshot() {
    Apps.loaded(() -> shelf.name(1));
    Apps.transaction(context, true)
        .executeWithoutResult(
            status -> {
              assertThat(assertHit(() -> shelf.name(1))).isEqualTo("Ann");
              assertThat(
                      context
                          .getBean(HikariDataSource.class)
                          .getHikariPoolMXBean()
                          .getActiveConnections())
                  .isZero();
              rename("Al");
              assertThat(authors.findById(1).orElseThrow().getName()).isEqualTo("Ann");
            });
  }
}
