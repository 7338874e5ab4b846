package dev.txcache.simulation;

import dev.txcache.internal.call.Body;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * A call of one of the application's cacheable functions. Each returns its cells' values, and then
 * the service's answer if it has asked for one.
 */
record Query(Function function, int argument) {
  enum Function {
    /** One statement. */
    CELL,
    /** Two statements, on two connections if it is its own transaction. */
    PAIR,
    /** A scan, which depends on the table. */
    COLUMN,
    /** Two cacheable calls, and a statement between them. */
    PAGE,
    /** A call and a statement, whose result is an entity. */
    OWNER,
    /** One statement, whose result is an entity. */
    ENTITY,
    /** The service alone, under a maximum age. */
    RATE,
    /** The service and then a statement, under a maximum age. */
    PRICE,
    /** A call of RATE and then a statement, with no maximum age of its own. */
    BASKET;

    boolean hasMaxAge() {
      return this == RATE || this == PRICE;
    }

    boolean asksService() {
      return hasMaxAge() || this == BASKET;
    }

    boolean returnsEntity() {
      return this == OWNER || this == ENTITY;
    }
  }

  record Entity(List<Integer> values) {}

  static Query draw(SplittableRandom random) {
    Function function =
        Function.values()[Math.max(0, random.nextInt(-3, random.nextBoolean() ? 4 : 9))];
    int arguments =
        switch (function) {
          case CELL -> Model.CELLS;
          case COLUMN -> Model.COLUMNS;
          case PAIR, PAGE -> Model.CELLS / 3;
          default -> Service.KEYS;
        };
    return new Query(function, random.nextInt(arguments));
  }

  int[] cells() {
    return switch (function) {
      case RATE -> new int[0];
      case CELL, ENTITY, PRICE, BASKET -> new int[] {argument};
      case PAIR, OWNER -> new int[] {argument, argument + 3};
      case COLUMN ->
          IntStream.range(0, Model.ROWS).map(row -> row * Model.COLUMNS + argument).toArray();
      case PAGE -> new int[] {argument + 8, argument + 16, argument, argument + 3};
    };
  }

  Body<SQLException> body(Reader reader) {
    return new Body<>() {
      @Override
      public Object run() throws SQLException {
        return function.returnsEntity() ? new Entity(values(reader)) : values(reader);
      }

      @Override
      public long[] evictionTags() {
        return function.hasMaxAge() ? Service.tagsOf(argument) : new long[0];
      }
    };
  }

  private List<Integer> values(Reader reader) throws SQLException {
    int[] cells = cells();
    List<Integer> answer =
        switch (function) {
          case RATE, PRICE -> List.of(reader.askService());
          case BASKET -> reader.call(new Query(Function.RATE, argument));
          default -> List.of();
        };
    List<Integer> values = new ArrayList<>();
    if (function == Function.COLUMN) {
      values.addAll(reader.sql(cells, Extension.TABLE));
    } else if (function == Function.PAGE || function == Function.OWNER) {
      values.addAll(reader.call(new Query(Function.CELL, cells[0])));
      values.addAll(reader.sql(cells[1]));
      if (function == Function.PAGE) {
        values.addAll(reader.call(new Query(Function.PAIR, argument)));
      }
    } else {
      for (int cell : cells) {
        values.addAll(reader.sql(cell));
      }
    }
    values.addAll(answer);
    return values;
  }
}
