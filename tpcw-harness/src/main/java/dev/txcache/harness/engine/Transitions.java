package dev.txcache.harness.engine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.springframework.core.io.ClassPathResource;

/** The chance of each next page, from each page. Immutable. */
public final class Transitions<P extends Enum<P>> {
  private final Map<P, NavigableMap<Double, P>> cumulative = new HashMap<>();

  /**
   * Reads a file beside the class. Each line is a page, a colon, and pairs of a next page and its
   * weight.
   */
  public Transitions(Class<P> pages, String file) {
    try {
      for (String line :
          new ClassPathResource(file, pages)
              .getContentAsString(UTF_8)
              .lines()
              .filter(each -> !each.startsWith("#"))
              .toList()) {
        String[] words = line.split("[:, ]+", -1);
        NavigableMap<Double, P> next = new TreeMap<>();
        double sum = 0;
        for (int i = 1; i < words.length; i += 2) {
          sum += Double.parseDouble(words[i + 1]);
          next.put(sum, Enum.valueOf(pages, words[i]));
        }
        cumulative.put(Enum.valueOf(pages, words[0]), next);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public P after(P page, Draws draw) {
    NavigableMap<Double, P> next = requireNonNull(cumulative.get(page));
    return requireNonNull(next.ceilingEntry(draw.fraction() * next.lastKey())).getValue();
  }

  public boolean leads(P from, P to) {
    return requireNonNull(cumulative.get(from)).containsValue(to);
  }
}
