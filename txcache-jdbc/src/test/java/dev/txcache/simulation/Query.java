package dev.txcache.simulation;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** A call of one of the application's cacheable functions. Each returns its cells' values. */
record Query(Function function, int argument) {
  enum Function {
    /** One statement. */
    CELL,
    /** Two statements, on two connections if it is its own transaction. */
    PAIR,
    /** A scan, which depends on the table. */
    COLUMN,
    /** Two cacheable calls, and a statement between them. */
    PAGE
  }

  static Query draw(SplittableRandom random) {
    Function function = Function.values()[Math.max(0, random.nextInt(-3, 4))];
    return new Query(
        function,
        random.nextInt(
            function == Function.COLUMN
                ? Model.COLUMNS
                : Model.CELLS / (function == Function.CELL ? 1 : 3)));
  }

  int[] cells() {
    return switch (function) {
      case CELL -> new int[] {argument};
      case PAIR -> new int[] {argument, argument + 3};
      case COLUMN ->
          IntStream.range(0, Model.ROWS).map(row -> row * Model.COLUMNS + argument).toArray();
      case PAGE -> new int[] {argument + 8, argument + 16, argument, argument + 3};
    };
  }

  List<Integer> body(Reader reader) throws SQLException {
    int[] cells = cells();
    List<Integer> values = new ArrayList<>();
    if (function == Function.COLUMN) {
      values.addAll(reader.sql(cells, Extension.TABLE));
    } else if (function == Function.PAGE) {
      values.addAll(reader.call(new Query(Function.CELL, cells[0])));
      values.addAll(reader.sql(cells[1]));
      values.addAll(reader.call(new Query(Function.PAIR, argument)));
    } else {
      for (int cell : cells) {
        values.addAll(reader.sql(cell));
      }
    }
    return values;
  }
}
