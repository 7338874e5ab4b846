package dev.txcache.compatibility.values;

import static dev.txcache.TxCacheAssertions.assertHit;
import static dev.txcache.TxCacheAssertions.assertInvalidated;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.ValueCodec;
import dev.txcache.compatibility.Apps;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

/** Lombok's and Kotlin's classes, and the codec hook. */
class ValuesTest {
  @lombok.Value
  static class Tag {
    String name;
    List<String> aliases;
  }

  @SuppressWarnings("cast") // in the builder that Lombok writes
  @lombok.Builder
  @lombok.Data
  static class Card {
    private String name;
    @lombok.Singular private Map<String, Object> facts;
  }

  @Bean
  static ValueCodec<BitSet, long[]> bits() {
    return new ValueCodec<>() {
      @Override
      public Class<BitSet> type() {
        return BitSet.class;
      }

      @Override
      public long[] encode(BitSet bits) {
        return bits.toLongArray();
      }

      @Override
      public BitSet decode(long[] words) {
        return BitSet.valueOf(words);
      }
    };
  }

  @Test
  void eachKindIsCachedAndNoCallerCanAlterIt() {
    try (Database database = Cluster.shared().newDatabase();
        ConfigurableApplicationContext context =
            Apps.start(database, List.of(Store.class, ValuesTest.class))) {
      database.execute("CREATE TABLE t AS SELECT 'old' v");
      Store store = context.getBean(Store.class);
      check(
          database,
          store,
          text -> new Tag(text, new ArrayList<>()),
          tag -> tag.getAliases().add("x"));
      check(
          database,
          store,
          text -> Card.builder().name(text).fact("n", 1L).fact("m", 2).build(),
          card -> card.setName("x"));
      check(database, store, Basket::new, basket -> basket.getItems().clear());
      check(database, store, text -> BitSet.valueOf(text.getBytes(UTF_8)), BitSet::clear);
    }
  }

  private static <T> void check(
      Database database, Store store, Function<String, T> make, Consumer<T> alter) {
    database.execute("UPDATE t SET v = 'old'");
    Callable<T> read = () -> store.read(make.apply("").getClass().getName(), make);
    alter.accept(Apps.loaded(read));
    assertThat(assertHit(read)).isEqualTo(make.apply("old"));
    database.execute("UPDATE t SET v = 'new'");
    assertThat(assertInvalidated(read)).isEqualTo(make.apply("new"));
  }
}
