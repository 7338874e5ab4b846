package dev.txcache.spring.internal.source;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Properties;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.jdbc.datasource.AbstractDriverBasedDataSource;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/**
 * Lends the one connection of a {@link SingleConnectionDataSource}, which TxCache must neither
 * close nor use for its feed.
 */
final class SingleConnection extends DelegatingDataSource {
  private final SingleConnectionDataSource single;

  SingleConnection(SingleConnectionDataSource single) {
    super(single);
    this.single = single;
  }

  @Override
  public Connection getConnection() throws SQLException {
    return keptOpen(single.getConnection());
  }

  @Override
  public Connection getConnection(String user, String password) throws SQLException {
    return keptOpen(single.getConnection(user, password));
  }

  private Connection keptOpen(Connection connection) {
    if (single.shouldClose(connection)) {
      return connection;
    }
    ProxyFactory factory = new ProxyFactory(connection);
    factory.addAdvice(
        (MethodInterceptor)
            call -> call.getMethod().getName().equals("close") ? null : call.proceed());
    return (Connection) factory.getProxy(SingleConnection.class.getClassLoader());
  }

  /** Returns a data source that opens another connection to the same database. */
  static DataSource secondConnectionTo(SingleConnectionDataSource single) {
    return new AbstractDriverBasedDataSource() {
      @Override
      protected Connection getConnectionFromDriver(Properties ignored) throws SQLException {
        String url = single.getUrl();
        if (url == null) {
          throw new SQLException(
              "A SingleConnectionDataSource needs a URL, so that TxCache can open a second connection",
              "08001");
        }
        DriverManagerDataSource other = new DriverManagerDataSource(url);
        other.setUsername(single.getUsername());
        other.setPassword(single.getPassword());
        other.setConnectionProperties(single.getConnectionProperties());
        return other.getConnection();
      }
    };
  }
}
