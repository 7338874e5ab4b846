package dev.txcache.harness.engine;

import java.io.IOException;
import java.sql.SQLException;

/**
 * A PostgreSQL in which an experiment can make places for its data. A place is known by its URL.
 */
public interface Server extends AutoCloseable {
  /** Fills a place, in the same way each time. */
  @FunctionalInterface
  interface DataSet {
    void load(String url) throws IOException, SQLException;
  }

  String url();

  /** Returns an empty place. */
  String create() throws SQLException;

  /** Returns a place with its own copy of the data. */
  String copyOf(DataSet data) throws IOException, SQLException;

  @Override
  void close() throws IOException, SQLException;

  /** Returns what a reader needs to know of where a benchmark ran. */
  default String describe() throws IOException, SQLException {
    return Machine.describe(url());
  }
}
