package dev.txcache.jmh;

import dev.txcache.TxCache;
import dev.txcache.harness.contenders.Node;
import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Setup;
import org.postgresql.jdbc.PgConnection;

/**
 * A read/write transaction that prepares a statement, binds it, reads ten rows and commits. Both
 * sides use one backend.
 */
@SuppressWarnings("NullAway.Init") // JMH runs the set-up
public class Wrapper extends Sides<Wrapper.Side> {
  enum Side {
    BARE,
    TXCACHE
  }

  private Connection bare;
  private Connection wrapped;

  public Wrapper() {
    super(Side.values());
  }

  @Setup(Level.Trial)
  public void start() throws IOException, SQLException {
    Connection opened =
        resources.add(DriverManager.getConnection(url().replace("jdbc:", "jdbc:txcache:")));
    Node.requireCaching(TxCache.of(opened));
    opened.setAutoCommit(false);
    bare = (Connection) opened.unwrap(PgConnection.class);
    wrapped = opened;
  }

  @Benchmark
  public long call(Caller caller) throws SQLException {
    Connection connection = side == Side.BARE ? bare : wrapped;
    int first = caller.nextKey();
    long sum = 0;
    try (PreparedStatement query =
        connection.prepareStatement(
            "SELECT id, name, price FROM product WHERE id BETWEEN ? AND ?")) {
      query.setInt(1, first);
      query.setInt(2, first + 9);
      try (ResultSet rows = query.executeQuery()) {
        while (rows.next()) {
          sum += Products.Product.of(rows).hashCode();
        }
      }
    }
    connection.commit();
    return sum;
  }
}
