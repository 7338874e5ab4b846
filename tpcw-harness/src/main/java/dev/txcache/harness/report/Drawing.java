package dev.txcache.harness.report;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.txcache.harness.report.Results.Series;
import java.util.Comparator;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.Stream;

/** One chart as SVG: each median, with a whisker from the lowest round to the highest. */
final class Drawing {
  private static final int WIDTH = 560;
  private static final int TOP = 36;
  private static final int LINE = 18;

  /** Okabe and Ito's, which most colour-blind readers can tell apart. */
  private static final List<String> COLOURS =
      List.of("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000");

  private static final String QUOTED = "#888888";

  private final Results.Chart chart;
  private final List<Series> series;
  private final StringBuilder shapes = new StringBuilder();
  private final double step;
  private final double top;

  private Drawing(Results results, Results.Chart chart) {
    this.chart = chart;
    this.series =
        results.series().stream()
            .filter(
                each -> each.part().equals(chart.part()) && each.metric().equals(chart.metric()))
            .toList();
    double highest =
        series.stream()
            .flatMap(each -> each.samples().stream())
            .filter(value -> Double.isFinite(value) && value > 0)
            .max(Double::compare)
            .orElse(1.0);
    double power = Math.pow(10, Math.floor(Math.log10(highest / 5)));
    this.step =
        Stream.of(1, 2, 5, 10)
            .map(times -> times * power)
            .filter(each -> each * 6 >= highest)
            .findFirst()
            .orElseThrow();
    this.top = step * Math.ceil(highest / step);
  }

  static String svg(Results results, Results.Chart chart) {
    Drawing drawing = new Drawing(results, chart);
    int height = chart.xName().isEmpty() ? drawing.bars() : drawing.lines();
    String title =
        Figures.escape(
            chart.part().isEmpty() ? chart.metric() : chart.part() + ": " + chart.metric());
    return Figures.text(
        """
        <svg xmlns="http://www.w3.org/2000/svg" role="img" width="%1$d" height="%2$d" viewBox="0 0 %1$d %2$d" font-family="sans-serif" font-size="12">
        <title>%3$s</title><rect width="100%%" height="100%%" fill="white"/>
        <text x="8" y="18" font-size="14" font-weight="bold">%3$s</text>
        %4$s</svg>
        """,
        WIDTH, height, title, drawing.shapes);
  }

  /** Returns the height that it has taken. */
  private int bars() {
    double left =
        16 + 7.0 * series.stream().mapToInt(each -> each.contender().length()).max().orElse(0);
    DoubleUnaryOperator at = value -> left + (WIDTH - left - 60) * share(value);
    int bottom = TOP + 24 * series.size();
    for (int tick = 0; tick <= Math.round(top / step); tick++) {
      double x = at.applyAsDouble(tick * step);
      line(x, TOP, x, bottom, "#dddddd", false);
      label(x, bottom + 14, "middle", tickLabel(tick));
    }
    for (int i = 0; i < series.size(); i++) {
      Series each = series.get(i);
      double y = TOP + 24 * i + 12;
      String colour =
          isQuoted(each) ? QUOTED : COLOURS.get(each.contender().startsWith("TxCache") ? 1 : 5);
      label(left - 6, y + 4, "end", each.contender());
      shapes.append(
          Figures.text(
              "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"16\" fill=\"%s\"/>\n",
              left, y - 8, at.applyAsDouble(each.median()) - left, colour));
      line(at.applyAsDouble(each.min()), y, at.applyAsDouble(each.max()), y, "black", false);
      label(at.applyAsDouble(each.max()) + 4, y + 4, "start", Figures.number(each.median()));
    }
    return bottom + 24;
  }

  /** The x that were measured are spaced evenly. A series that has none is level across them. */
  private int lines() {
    double left = 60;
    double right = WIDTH - 24;
    int bottom = TOP + 210;
    DoubleUnaryOperator at = value -> bottom - (bottom - TOP) * share(value);
    List<Double> xs =
        series.stream().flatMap(each -> Stream.ofNullable(each.x())).distinct().sorted().toList();
    DoubleUnaryOperator across = x -> left + (right - left) * (xs.indexOf(x) + 0.5) / xs.size();
    for (int tick = 0; tick <= Math.round(top / step); tick++) {
      double y = at.applyAsDouble(tick * step);
      line(left, y, right, y, "#dddddd", false);
      label(left - 6, y + 4, "end", tickLabel(tick));
    }
    xs.forEach(x -> label(across.applyAsDouble(x), bottom + 16, "middle", Figures.number(x)));
    label((left + right) / 2, bottom + 34, "middle", chart.xName());

    List<String> names = series.stream().map(Series::contender).distinct().toList();
    for (int i = 0; i < names.size(); i++) {
      String name = names.get(i);
      List<Series> points =
          series.stream()
              .filter(each -> each.contender().equals(name))
              .sorted(Comparator.comparingDouble(each -> requireNonNullElse(each.x(), 0.0)))
              .toList();
      boolean isLevel = points.get(0).x() == null;
      String colour = isQuoted(points.get(0)) ? QUOTED : COLOURS.get(i % COLOURS.size());
      if (isLevel) {
        double y = at.applyAsDouble(points.get(0).median());
        line(left, y, right, y, colour, true);
      } else {
        curve(points, across, at, colour);
      }
      double x = 24 + (i % 2) * (WIDTH / 2.0);
      int y = bottom + 54 + LINE * (i / 2);
      line(x, y - 4, x + 20, y - 4, colour, isLevel);
      label(
          x + 26,
          y,
          "start",
          isLevel ? name + ": " + Figures.number(points.get(0).median()) : name);
    }
    return bottom + 50 + LINE * ((names.size() + 1) / 2);
  }

  private void curve(
      List<Series> points, DoubleUnaryOperator across, DoubleUnaryOperator at, String colour) {
    StringJoiner path = new StringJoiner(" ");
    for (Series point : points) {
      double x = across.applyAsDouble(requireNonNull(point.x()));
      double y = at.applyAsDouble(point.median());
      path.add(Figures.text("%.1f,%.1f", x, y));
      line(x, at.applyAsDouble(point.min()), x, at.applyAsDouble(point.max()), colour, false);
      shapes.append(
          Figures.text("<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\" fill=\"%s\"/>\n", x, y, colour));
    }
    shapes.append(
        Figures.text(
            "<polyline points=\"%s\" fill=\"none\" stroke=\"%s\" stroke-width=\"2\"/>\n",
            path, colour));
  }

  private double share(double value) {
    return value > 0 ? Math.min(1, value / top) : 0;
  }

  private String tickLabel(int tick) {
    return Figures.text(
        "%,." + Math.max(0, (int) -Math.floor(Math.log10(step))) + "f", tick * step);
  }

  private static boolean isQuoted(Series series) {
    return series.contender().startsWith(Results.PUBLISHED);
  }

  private void line(
      double fromX, double fromY, double toX, double toY, String colour, boolean isDashed) {
    shapes.append(
        Figures.text(
            "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\" stroke-width=\"1.5\"%s/>\n",
            fromX, fromY, toX, toY, colour, isDashed ? " stroke-dasharray=\"5 3\"" : ""));
  }

  private void label(double x, double y, String anchor, String text) {
    shapes.append(
        Figures.text(
            "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>\n",
            x, y, anchor, Figures.escape(text)));
  }
}
