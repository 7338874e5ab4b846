package dev.txcache.harness.experiments.calls;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.harness.engine.Child;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;

/** A process of its own that moves money by plain JDBC, and names each account that it changes. */
public final class TransferWriter implements AutoCloseable {
  static final int ACCOUNTS = 20;
  static final int PER_SECOND = 100;

  private final Child process;
  private final Thread listener;
  private final LongAdder changes = new LongAdder();
  private final long startNanos;

  /** Returns once the first transfer has committed. */
  TransferWriter(String url, IntConsumer onChange) throws IOException {
    process =
        Child.java(Map.of(), TransferWriter.class, List.of("-XX:TieredStopAtLevel=1"), List.of());
    // Not as an argument, where every user could read the password.
    process.input().append(url).append('\n').flush();
    if (process.output().readLine() == null) {
      throw new IOException("the writer did not start");
    }
    startNanos = System.nanoTime();
    listener = new Thread(() -> listen(onChange));
    listener.start();
  }

  private void listen(IntConsumer onChange) {
    try {
      for (String line; (line = process.output().readLine()) != null; changes.increment()) {
        onChange.accept(Integer.parseInt(line));
      }
    } catch (IOException closed) {
      // The writer has been ended. Its measured rate shows if that was too soon.
    }
  }

  double perSecond() {
    return (double) changes.sum() / 2 / ((double) (System.nanoTime() - startNanos) / 1e9);
  }

  @Override
  public void close() {
    process.close();
    try {
      listener.join();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  public static void main(String[] arguments) throws IOException, SQLException {
    String url = new BufferedReader(new InputStreamReader(System.in, UTF_8)).readLine();
    Random random = new Random(1);
    try (Connection connection = DriverManager.getConnection(url);
        PreparedStatement add =
            connection.prepareStatement("UPDATE account SET balance = balance + ? WHERE id = ?")) {
      connection.setAutoCommit(false);
      for (long due = System.nanoTime();
          !System.out.checkError();
          due += 1_000_000_000 / PER_SECOND) {
        LockSupport.parkNanos(due - System.nanoTime());
        int from = 1 + random.nextInt(ACCOUNTS);
        int to = 1 + (from + random.nextInt(ACCOUNTS - 1)) % ACCOUNTS;
        int amount = 1 + random.nextInt(100);
        for (int id : new int[] {from, to}) {
          add.setInt(1, id == from ? -amount : amount);
          add.setInt(2, id);
          add.executeUpdate();
        }
        connection.commit();
        System.out.print(from + "\n" + to + "\n");
      }
    }
  }
}
