package dev.txcache.harness.experiments.calls;

import static java.util.Objects.requireNonNull;

import dev.txcache.harness.contenders.Contender;
import dev.txcache.harness.contenders.Node;
import dev.txcache.harness.contenders.Turn;
import dev.txcache.harness.engine.Progress;
import dev.txcache.harness.engine.Server;
import dev.txcache.harness.engine.Size;
import dev.txcache.harness.report.Results;
import java.io.IOException;
import java.io.Serializable;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.jdbc.core.DataClassRowMapper;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.core.simple.JdbcClient;

/** The time of a warm {@code @Cacheable} hit, outside a transaction. */
public final class HitBenchmark {
  private static final int KEYS = 1000;
  private static final String TIME = "ns per call";
  private static final String RATIO = "times Caffeine";
  private static final double TARGET = 1.5;

  record Product(
      int id,
      String name,
      String brand,
      String category,
      String description,
      BigDecimal price,
      int stock,
      int weight,
      boolean active,
      long version)
      implements Serializable {}

  static class Products {
    private final JdbcClient jdbc;
    private final RowMapper<Product> mapper = new DataClassRowMapper<>(Product.class);
    private long loads;

    Products(JdbcClient jdbc) {
      this.jdbc = jdbc;
    }

    @Cacheable("products")
    public Product find(int id) {
      loads++;
      return jdbc.sql("SELECT * FROM product WHERE id = ?").param(id).query(mapper).single();
    }

    public long loads() {
      return loads;
    }
  }

  private HitBenchmark() {}

  public static Results run(Server server, Size size) throws IOException, SQLException {
    int warmUps = size.of(1, 3, 10);
    int rounds = size.of(2, 5, 15);
    Duration length = Duration.ofMillis(size.of(100, 200, 1000));
    Results results =
        Results.begin(
            "hit",
            "One thread calls a @Cacheable method that returns a record of ten fields, over %d keys. The contenders take turns for %d rounds of %d ms, after %d to warm up."
                .formatted(KEYS, rounds, length.toMillis(), warmUps),
            server.describe());
    String url = server.create();
    Server.execute(
        url,
        """
        CREATE TABLE product AS
        SELECT id, 'name ' || id AS name, 'brand' brand, 'category' category,
               repeat('text ', 20) description, 9.99 price, 5 stock, 100 weight, true active,
               1::bigint AS version
        FROM generate_series(1, %d) id
        """
            .formatted(KEYS),
        "ALTER TABLE product ADD PRIMARY KEY (id)",
        "VACUUM ANALYZE");

    List<Node> nodes = new ArrayList<>();
    try {
      for (Contender contender :
          Contender.available(
              Contender.NO_CACHE, Contender.CAFFEINE, Contender.REDIS, Contender.TXCACHE)) {
        nodes.add(new Node(contender, url, List.of(Products.class)));
      }
      Progress progress = new Progress("Running", warmUps + rounds);
      for (int round = -warmUps; round < rounds; round++) {
        measureRound(nodes, length, round < 0 ? null : results);
        progress.advance(1);
      }
    } finally {
      nodes.forEach(Node::close);
    }
    results.bars("", TIME);
    results.judge(
        "TxCache within " + TARGET + " times Caffeine",
        results.get(Contender.TXCACHE.label(), RATIO),
        ratio -> ratio <= TARGET);
    return results;
  }

  private static void measureRound(List<Node> nodes, Duration length, @Nullable Results results) {
    Map<Contender, Double> times = new EnumMap<>(Contender.class);
    for (Node node : nodes) {
      Products products = node.bean(Products.class);
      long loads = products.loads();
      long calls = 0;
      long start = System.nanoTime();
      for (; System.nanoTime() - start < length.toNanos(); calls += KEYS) {
        callEach(products);
      }
      double nanos = (double) (System.nanoTime() - start) / (double) calls;
      times.put(node.contender(), nanos);
      if (results != null) {
        String name = node.contender().label();
        results.add(name, TIME, nanos);
        results.add(
            name,
            Turn.HIT_RATE,
            100 - 100.0 * (double) (products.loads() - loads) / (double) calls);
      }
    }
    if (results != null) {
      double caffeine = requireNonNull(times.get(Contender.CAFFEINE));
      times.forEach((contender, nanos) -> results.add(contender.label(), RATIO, nanos / caffeine));
    }
  }

  private static void callEach(Products products) {
    for (int id = 1; id <= KEYS; id++) {
      if (products.find(id).id() != id) {
        throw new IllegalStateException("got another product for " + id);
      }
    }
  }
}
