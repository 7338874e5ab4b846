package dev.txcache.harness.report;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * The cells of one part of some results: a row for each contender and x, under a row of metrics.
 */
public record Table(List<List<String>> rows) {
  static Table of(Results results, String part) {
    List<Results.Series> series =
        results.series().stream().filter(each -> each.part().equals(part)).toList();
    String xName =
        results.charts().stream()
            .filter(chart -> chart.part().equals(part))
            .map(Results.Chart::xName)
            .findFirst()
            .orElse("");
    List<String> metrics = series.stream().map(Results.Series::metric).distinct().toList();
    List<List<String>> rows = new ArrayList<>();
    rows.add(new ArrayList<>(xName.isEmpty() ? List.of("") : List.of("", xName)));
    rows.get(0).addAll(metrics);

    int labels = rows.get(0).size() - metrics.size();
    List<String> contenders = series.stream().map(Results.Series::contender).distinct().toList();
    Comparator<Results.Series> order =
        Comparator.<Results.Series>comparingInt(each -> contenders.indexOf(each.contender()))
            .thenComparingDouble(each -> requireNonNullElse(each.x(), 0.0));
    for (Results.Series each : series.stream().sorted(order).toList()) {
      List<String> label =
          List.of(each.contender(), each.x() == null ? "" : Figures.number(each.x()))
              .subList(0, labels);
      if (!rows.get(rows.size() - 1).subList(0, labels).equals(label)) {
        rows.add(
            new ArrayList<>(
                Stream.concat(label.stream(), metrics.stream().map(metric -> "-")).toList()));
      }
      rows.get(rows.size() - 1).set(labels + metrics.indexOf(each.metric()), Figures.spread(each));
    }
    return new Table(rows);
  }

  /** Lays out the first column to the left, and the others to the right. */
  public String text() {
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

  String html() {
    StringBuilder html = new StringBuilder("<div class=\"wide\"><table>\n");
    for (int i = 0; i < rows.size(); i++) {
      String tag = i == 0 ? "th" : "td";
      html.append(
          rows.get(i).stream()
              .map(
                  cell ->
                      Figures.element(tag, cell)
                          .replaceFirst(" \\(([-0-9.,]+)\\)</", "<small>$1</small></"))
              .collect(joining("", "<tr>", "</tr>\n")));
    }
    return html.append("</table></div>\n").toString();
  }
}
