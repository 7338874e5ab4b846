package dev.txcache.internal.postgres;

import dev.txcache.internal.log.Tags;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** Turns the numbers in tags into names, for people. */
public final class Catalog {
  /** A table, and its columns by number. */
  public record Table(String name, SortedMap<Integer, String> columns) {
    /** Returns the columns that a read's mask covers. */
    public List<String> columnsIn(long mask) {
      return columns.entrySet().stream()
          .filter(column -> ((mask >>> ((column.getKey() - 1) % Tags.ROWS_BIT)) & 1) != 0)
          .map(Map.Entry::getValue)
          .toList();
    }
  }

  private Catalog() {}

  /** Returns those of the tables that still exist, by OID. */
  public static Map<Long, Table> tables(Connection connection, Set<Long> oids) throws SQLException {
    Map<Long, Table> tables = new HashMap<>();
    try (PreparedStatement statement =
        connection.prepareStatement(
            """
            SELECT attrelid::int8, attrelid::regclass::text, attnum, attname FROM pg_catalog.pg_attribute
            WHERE attrelid = ANY (?::oid[]) AND attnum > 0 AND NOT attisdropped
            """)) {
      statement.setArray(1, connection.createArrayOf("int8", oids.toArray()));
      try (ResultSet rows = statement.executeQuery()) {
        while (rows.next()) {
          String name = rows.getString(2);
          tables
              .computeIfAbsent(rows.getLong(1), oid -> new Table(name, new TreeMap<>()))
              .columns
              .put(rows.getInt(3), rows.getString(4));
        }
      }
    }
    return tables;
  }
}
