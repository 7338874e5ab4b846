package dev.txcache.harness.report;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Shows results as a table of contenders and metrics. */
public final class Report {
  private static final String LEGEND =
      "Each cell is the median round, with the lowest and highest.";

  private Report() {}

  /** Fails now rather than after the run. */
  public static void prepare(Path folder) {
    try {
      Files.delete(Files.createTempFile(Files.createDirectories(folder), "probe", null));
    } catch (IOException e) {
      throw new IllegalArgumentException(
          "Cannot write in " + folder + ". Give --out a folder that you can create or write in.",
          e);
    }
  }

  public static void write(Results results, Path folder) throws IOException {
    new ObjectMapper()
        .writerWithDefaultPrettyPrinter()
        .writeValue(folder.resolve("results.json").toFile(), results);
    Files.writeString(folder.resolve("report.html"), html(results));
  }

  public static String text(Results results) {
    StringBuilder text = new StringBuilder("\n" + align(table(results)) + "\n" + LEGEND + "\n");
    results.targets().forEach(goal -> text.append(goal.target() + ": " + goal.verdict() + "\n"));
    return text.toString();
  }

  /** Lays out rows of cells: the first column to the left, and the others to the right. */
  public static String align(List<List<String>> rows) {
    StringBuilder text = new StringBuilder();
    for (List<String> row : rows) {
      for (int i = 0; i < row.size(); i++) {
        int column = i;
        int width = rows.stream().mapToInt(each -> each.get(column).length()).max().orElse(0);
        text.append((i == 0 ? "%-" + width + "s" : "%" + (width + 3) + "s").formatted(row.get(i)));
      }
      text.append('\n');
    }
    return text.toString();
  }

  public static String spread(Results.Series series) {
    return "%s (%s-%s)"
        .formatted(number(series.median()), number(series.min()), number(series.max()));
  }

  public static String number(double value) {
    int decimals =
        value >= 100 || value == Math.rint(value) ? 0 : value >= 10 ? 1 : value >= 0.1 ? 2 : 3;
    return String.format(Locale.ROOT, "%,." + decimals + "f", value);
  }

  private static List<List<String>> table(Results results) {
    List<String> metrics =
        results.series().stream().map(Results.Series::metric).distinct().toList();
    List<List<String>> rows = new ArrayList<>();
    rows.add(Stream.concat(Stream.of(""), metrics.stream()).toList());
    for (String name :
        results.series().stream().map(Results.Series::contender).distinct().toList()) {
      Stream<String> cells =
          metrics.stream()
              .map(metric -> results.find(name, metric))
              .map(series -> series == null ? "-" : spread(series));
      rows.add(Stream.concat(Stream.of(name), cells).toList());
    }
    return rows;
  }

  private static String html(Results results) {
    StringBuilder rows = new StringBuilder();
    for (List<String> row : table(results)) {
      String tag = rows.isEmpty() ? "th" : "td";
      rows.append(
          row.stream()
              .map(cell -> element(tag, cell))
              .collect(Collectors.joining("", "<tr>", "</tr>\n")));
    }
    return """
        <!doctype html>
        <html lang="en">
        <meta charset="utf-8">
        <meta name="viewport" content="width=device-width">
        <title>TxCache benchmark: %1$s</title>
        <style>
          body { font: 16px/1.5 system-ui, sans-serif; max-width: 70em; margin: 2em auto; padding: 0 1em }
          table { border-collapse: collapse; font-variant-numeric: tabular-nums }
          th, td { padding: .4em .8em; border-bottom: 1px solid #ccc; text-align: right }
          td:first-child { text-align: left; font-weight: 600 }
        </style>
        <h1>TxCache benchmark: %1$s</h1>
        %2$s
        <table>
        %3$s</table>
        <p>%4$s</p>
        <h2>Targets</h2>
        <ul>%5$s</ul>
        %6$s
        </html>
        """
        .formatted(
            escape(results.benchmark()),
            element("p", results.method()),
            rows,
            LEGEND,
            results.targets().stream()
                .map(goal -> element("li", goal.target() + ": " + goal.verdict()))
                .collect(Collectors.joining()),
            element("p", results.machine() + ". Begun at " + results.startedAt() + "."));
  }

  private static String element(String tag, String text) {
    return "<" + tag + ">" + escape(text) + "</" + tag + ">";
  }

  private static String escape(String text) {
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
  }
}
