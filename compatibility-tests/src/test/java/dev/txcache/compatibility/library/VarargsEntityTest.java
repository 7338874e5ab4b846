package dev.txcache.compatibility.library;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.compatibility.Apps;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.context.ConfigurableApplicationContext;

class VarargsEntityTest {
  static class Counts {
    private final Authors authors;

    Counts(Authors authors) {
      this.authors = authors;
    }

    @Cacheable(cacheNames = "counts", key = "#label")
    public long shelved(String label, Author... given) {
      return authors.count() + given[0].getBooks().size();
    }
  }

  @Test
  void anEntityAmongVarargsThatIsNotInTheKeyKeepsACallFromTheCache() {
    try (Database database = Cluster.shared().newDatabase()) {
      database.execute(Library.SCHEMA);
      try (ConfigurableApplicationContext context =
          Apps.start(database, List.of(Library.class, Counts.class))) {
        Counts counts = context.getBean(Counts.class);
        for (int books : new int[] {2, 0}) {
          Apps.inView(
              context,
              session -> {
                Author author = session.find(Author.class, 1);
                assertThat(author.getBooks()).hasSize(books);
                assertThat(counts.shelved("Ann", author)).isEqualTo(3 + books);
              });
          database.execute("DELETE FROM book");
        }
      }
    }
  }
}
