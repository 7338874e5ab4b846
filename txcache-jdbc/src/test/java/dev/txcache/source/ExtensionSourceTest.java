package dev.txcache.source;

import dev.txcache.internal.pgjdbc.PostgresConnection;
import dev.txcache.internal.session.JdbcSource;
import dev.txcache.internal.source.PinSource;
import dev.txcache.internal.source.SourceConnection;
import dev.txcache.internal.source.extension.ExtensionSource;
import dev.txcache.internal.statement.BoundStatement;
import dev.txcache.internal.statement.Prefix;
import dev.txcache.internal.statement.Prefixable;
import dev.txcache.internal.statement.PrefixedStatement;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.AfterEach;

class ExtensionSourceTest extends SourceContract<Prefixable> {
  private static final String READ = "SELECT version FROM cell WHERE id = ?";

  private final Database database = Cluster.shared().newDatabase();
  private final JdbcSource source = new ExtensionSource(database::connect, Duration.ofSeconds(10));
  private final List<Connection> connections = new ArrayList<>();

  ExtensionSourceTest() {
    database.execute(
        "CREATE TABLE cell (id int PRIMARY KEY, version int)",
        "INSERT INTO cell VALUES (1, 0), (2, 0)");
  }

  @AfterEach
  void close() throws SQLException {
    source.pins().close();
    for (Connection connection : connections) {
      connection.close();
    }
    database.close();
  }

  private static String write(int row) {
    return "UPDATE cell SET version = version + 1 WHERE id = " + row;
  }

  @Override
  protected PinSource pins() {
    return source.pins();
  }

  @Override
  protected void writeElsewhere(int row) {
    database.execute(write(row));
  }

  @Override
  protected void restart() {
    database.cluster().stop();
    database.cluster().start();
  }

  @Override
  protected Link<Prefixable> connect() throws SQLException {
    Connection connection = database.connect();
    connections.add(connection);
    connection.setAutoCommit(false);
    SourceConnection<Prefixable, SQLException> side = source.on(PostgresConnection.of(connection));
    return new Link<>() {
      @Override
      public SourceConnection<Prefixable, SQLException> source() {
        return side;
      }

      @Override
      public int read(int row) throws SQLException {
        return Integer.parseInt(Sql.query(connection, READ, row));
      }

      @Override
      public Prefixable statement(int row, IntConsumer result) throws SQLException {
        PreparedStatement plain = connection.prepareStatement(READ);
        plain.setInt(1, row);
        BoundStatement bound = BoundStatement.ofPrepared(plain, READ);
        return new Prefixable() {
          @Override
          public <T> T executeAfter(Prefix prefix, PrefixedStatement.RowReader<T> reader)
              throws SQLException {
            try (PrefixedStatement both = new PrefixedStatement(connection, prefix, bound)) {
              T answer = both.execute(reader);
              result.accept(Integer.parseInt(Sql.text(both.rows())));
              return answer;
            }
          }
        };
      }

      @Override
      public void writeAndCommit(int row) throws SQLException {
        Sql.execute(connection, write(row));
        commit();
      }

      @Override
      public void commit() throws SQLException {
        connection.commit();
      }

      @Override
      public void rollBack() throws SQLException {
        connection.rollback();
      }
    };
  }
}
