package dev.txcache.harness.experiments.calls;

import static java.util.Objects.requireNonNull;

import dev.txcache.harness.contenders.Turn;
import dev.txcache.harness.engine.Child;
import dev.txcache.harness.engine.Progress;
import dev.txcache.harness.engine.Server;
import dev.txcache.harness.engine.Size;
import dev.txcache.harness.engine.Sql;
import dev.txcache.harness.lookups.LoadedServer;
import dev.txcache.harness.report.Results;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;

/** The cache server's CPU and memory, beside Redis's and memcached's. */
public final class ServerBenchmark {
  private static final String TXCACHE = "TxCache";
  private static final String REDIS = "Redis";
  private static final String MEMCACHED = "memcached";
  private static final String LARGE = ", 10 times the entries";

  private static final String RATE = "lookups per CPU second";
  private static final String TO_REDIS = "to Redis";
  private static final String TO_MEMCACHED = "to memcached";
  private static final String TO_SMALL = "to the smaller";
  private static final String HEAP = "heap bytes";
  private static final String RESIDENT = "resident bytes";

  private static final int[] DEPTHS = {1, 16};
  private static final double MEMCACHED_SHARE = 0.9;
  private static final double MAX_OVERHEAD = 150;
  private static final double FLAT = 0.1;

  private ServerBenchmark() {}

  public static Results run(Server server, Size size) throws Exception {
    for (String program : List.of("redis-server", "memcached")) {
      if (!Child.isInstalled(program)) {
        throw new IllegalArgumentException(
            "This benchmark compares with " + program + "; install it.");
      }
    }
    int entries = size.of(2_000, 20_000, 500_000);
    int warmUps = size.of(0, 1, 2);
    int rounds = size.of(1, 2, 7);
    Duration length = Duration.ofMillis(size.of(200, 300, 2000));
    Results results =
        Results.begin(
            "server",
            "Each server has one thread for requests, and %,d entries of a %d-byte key and a %d-byte value; TxCache's also have the tags of a read by primary key. One client thread looks up uniformly random keys over %d connections, 1 or 16 to a write, and all must hit. Meanwhile another process commits %d transfers a second in the same table. CPU is the whole process's. The servers take turns for %d rounds of %d ms, after %d to warm up. Bytes are for each entry, beyond key and value."
                .formatted(
                    entries,
                    LoadedServer.KEY_BYTES,
                    LoadedServer.VALUE_BYTES,
                    LoadedServer.CONNECTIONS,
                    TransferWriter.PER_SECOND,
                    rounds,
                    length.toMillis(),
                    warmUps),
            server.describe());
    String url = server.create();
    Sql.execute(
        url,
        "CREATE TABLE account (id int PRIMARY KEY, balance int)",
        "INSERT INTO account SELECT id, 0 FROM generate_series(1, 10000) id",
        "VACUUM ANALYZE");
    String query = "SELECT balance FROM account WHERE id = 10000";

    Map<String, LoadedServer> servers = new LinkedHashMap<>();
    try {
      System.err.println("Filling the servers");
      servers.put(TXCACHE, LoadedServer.txCache(entries, url, query));
      servers.put(REDIS, LoadedServer.redis(entries));
      servers.put(MEMCACHED, LoadedServer.memcached(entries));
      servers.put(TXCACHE + LARGE, LoadedServer.txCache(10 * entries, url, query));
      servers.put(REDIS + LARGE, LoadedServer.redis(10 * entries));
      Progress progress = new Progress("Running", warmUps + rounds);
      try (TransferWriter writer = new TransferWriter(url, id -> {})) {
        for (int round = -warmUps; round < rounds; round++) {
          for (int depth : DEPTHS) {
            measure(servers, depth, length, round, results);
          }
          progress.advance(1);
        }
        results.add("Writer", Turn.THROUGHPUT, writer.perSecond());
      }
      for (Map.Entry<String, LoadedServer> each : servers.entrySet()) {
        results.add(each.getKey(), RESIDENT, each.getValue().residentOverhead());
        if (each.getKey().startsWith(TXCACHE)) {
          results.add(each.getKey(), HEAP, each.getValue().heapOverhead());
        }
      }
    } finally {
      for (LoadedServer each : servers.values()) {
        each.close();
      }
    }
    results.bars("", RATE);
    judge(results);
    return results;
  }

  private static void measure(
      Map<String, LoadedServer> servers, int depth, Duration length, int round, Results results)
      throws IOException {
    List<String> order = new ArrayList<>(servers.keySet());
    Collections.rotate(order, round);
    Map<String, Double> rates = new HashMap<>();
    for (String name : order) {
      rates.put(name, requireNonNull(servers.get(name)).lookupsPerCpuSecond(depth, length, round));
    }
    if (round < 0) {
      return;
    }
    ToDoubleFunction<String> rate = name -> requireNonNull(rates.get(name));
    servers.keySet().forEach(name -> results.add(at(name, depth), RATE, rate.applyAsDouble(name)));
    results.add(
        at(TXCACHE, depth), TO_REDIS, rate.applyAsDouble(TXCACHE) / rate.applyAsDouble(REDIS));
    results.add(
        at(TXCACHE, depth),
        TO_MEMCACHED,
        rate.applyAsDouble(TXCACHE) / rate.applyAsDouble(MEMCACHED));
    for (String name : List.of(TXCACHE, REDIS)) {
      results.add(
          at(name + LARGE, depth),
          TO_SMALL,
          rate.applyAsDouble(name + LARGE) / rate.applyAsDouble(name));
    }
  }

  private static void judge(Results results) {
    for (int depth : DEPTHS) {
      String own = at(TXCACHE, depth);
      results.judge(
          own + ", at least Redis's rate", results.get(own, TO_REDIS), ratio -> ratio >= 1);
      results.judge(
          own + ", 0.9 of memcached's",
          results.get(own, TO_MEMCACHED),
          ratio -> ratio >= MEMCACHED_SHARE);
      results.judge(
          own + ", within 10% at 10 times the entries",
          results.get(at(TXCACHE + LARGE, depth), TO_SMALL),
          ratio -> ratio >= 1 - FLAT);
    }
    double small = results.get(TXCACHE, HEAP).median();
    results.judge(
        "At most 150 bytes of heap an entry",
        results.get(TXCACHE, HEAP),
        bytes -> bytes <= MAX_OVERHEAD);
    results.judge(
        "The same at 10 times the entries",
        results.get(TXCACHE + LARGE, HEAP),
        bytes -> bytes <= MAX_OVERHEAD);
    results.judge(
        "Those two within 10%",
        results.get(TXCACHE + LARGE, HEAP), bytes -> Math.abs(bytes / small - 1) <= FLAT);
  }

  private static String at(String name, int depth) {
    return name + ", " + depth + " to a write";
  }
}
