package dev.txcache.architecture;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * Holds the extension's C files to the layers that txcache.c describes.
 *
 * <p>A unit is a C file with the header of its name, such as {@code pins/era}. It uses another if
 * it includes that one's header, or names a function or variable that the other exports. The source
 * is read as text, which relies on PostgreSQL's layout of definitions.
 */
class ExtensionLayersTest {
  private static final Path SOURCE = Cluster.CHECKOUT.resolve("pg-patches/txcache/src");

  /** Each may use only those before it. */
  private static final List<String> FOLDERS = List.of("tags", "pins", "writes", "reads");

  /** The server finds these by name, and no C file calls them. */
  private static final String ENTRY_POINT = "_PG_init|txcache_\\w+";

  private static final String COMMENT_OR_LITERAL =
      "(?s)/\\*.*?\\*/|(?<!#include )\"(?:[^\"\\\\\\n]|\\\\.)*+\"|'(?:[^'\\\\\\n]|\\\\.)'";
  private static final String EXPORTED_FUNCTION = "(?m)^(?!static )\\w[\\w *]*\\n(\\w+)\\(";
  private static final String EXPORTED_VARIABLE =
      "(?m)^(?!static |extern |typedef )\\w[\\w \\t*]*[ \\t*](\\w+)(?:\\[.*])?(?:;| =)";

  /** Each file's code, by its path under src/. */
  private static final Map<String, String> code = new TreeMap<>();

  /** The unit that defines each exported name. */
  private static final Map<String, String> owners = new TreeMap<>();

  /** The other units that each one uses. */
  private static final Map<String, Set<String>> uses = new TreeMap<>();

  @BeforeAll
  static void readSource() throws IOException {
    try (Stream<Path> paths = Files.walk(SOURCE)) {
      for (Path path : paths.filter(file -> file.toString().matches(".*\\.[ch]")).toList()) {
        code.put(
            SOURCE.relativize(path).toString(),
            Files.readString(path).replaceAll(COMMENT_OR_LITERAL, ""));
      }
    }
    code.forEach(
        (file, text) ->
            Stream.of(EXPORTED_FUNCTION, EXPORTED_VARIABLE)
                .flatMap(definition -> matches(definition, text).stream())
                .filter(name -> file.endsWith(".c") && !name.matches(ENTRY_POINT))
                .forEach(name -> owners.put(name, unitOf(file))));
    code.forEach(
        (file, text) -> {
          Set<String> used = uses.computeIfAbsent(unitOf(file), unit -> new TreeSet<>());
          for (String header : matches("#include \"(.*)\"", text)) {
            Stream.of(header, Path.of(file).resolveSibling(header).normalize().toString())
                .filter(code::containsKey)
                .forEach(found -> used.add(unitOf(found)));
          }
          matches("(\\w+)", text).stream()
              .filter(owners::containsKey)
              .forEach(name -> used.add(owners.get(name)));
          used.remove(unitOf(file));
        });
  }

  private static List<String> matches(String regex, String text) {
    return Pattern.compile(regex).matcher(text).results().map(found -> found.group(1)).toList();
  }

  private static String unitOf(String file) {
    return file.substring(0, file.lastIndexOf('.'));
  }

  @Test
  void noFilesUseOneAnotherInACycle() {
    List<String> cycles = new ArrayList<>();
    Set<String> visited = new HashSet<>();
    uses.keySet().forEach(unit -> findCycles(unit, new ArrayList<>(), visited, cycles));
    assertThat(cycles).as("cycles; move what both ends need to a file below them").isEmpty();
  }

  private static void findCycles(
      String unit, List<String> path, Set<String> visited, List<String> cycles) {
    if (path.contains(unit)) {
      cycles.add(String.join(" > ", path.subList(path.indexOf(unit), path.size())) + " > " + unit);
    } else if (visited.add(unit)) {
      path.add(unit);
      uses.getOrDefault(unit, Set.of()).forEach(used -> findCycles(used, path, visited, cycles));
      path.remove(unit);
    }
  }

  /** This also fails if the patterns above miss a definition, and with it some uses. */
  @Test
  void eachHeaderDeclaresExactlyWhatItsOwnFileExports() {
    List<String> declared = new ArrayList<>();
    code.forEach(
        (file, text) ->
            matches("(?m)^\\s*extern [^(;\\[]*?(\\w+)[(;\\[]", text)
                .forEach(name -> declared.add(name + " in " + file)));
    List<String> exported = new ArrayList<>();
    owners.forEach((name, unit) -> exported.add(name + " in " + unit + ".h"));
    assertThat(declared).isNotEmpty().containsExactlyInAnyOrderElementsOf(exported);
  }

  @Test
  void eachFolderUsesOnlyThoseBeforeIt() {
    Map<String, Integer> layers = new TreeMap<>();
    for (String unit : uses.keySet()) {
      int folder = FOLDERS.indexOf(unit.replaceFirst("/.*", ""));
      if (folder >= 0) {
        layers.put(unit, folder);
      }
    }
    assertThat(layers.values()).contains(0, FOLDERS.size() - 1);
    assertThat(usesAgainst(layers, true)).isEmpty();
  }

  @Test
  void eachFileOfPinsUsesOnlyThoseOnEarlierLinesOfTheListInTxcacheC() throws IOException {
    List<String> lines =
        matches("(?m)^ \\*\\t\\t([a-z_, ]+)$", Files.readString(SOURCE.resolve("txcache.c")));
    Map<String, Integer> layers = new TreeMap<>();
    for (int line = 0; line < lines.size(); line++) {
      for (String name : matches("(\\w+)", lines.get(line))) {
        layers.put("pins/" + name, line);
      }
    }
    assertThat(uses.keySet())
        .filteredOn(unit -> unit.startsWith("pins/"))
        .containsExactlyInAnyOrderElementsOf(layers.keySet());
    assertThat(usesAgainst(layers, false)).isEmpty();
  }

  /** The uses that do not lead to a lower layer. Units that are in no layer are left out. */
  private static List<String> usesAgainst(Map<String, Integer> layers, boolean mayUseOwnLayer) {
    List<String> found = new ArrayList<>();
    layers.forEach(
        (unit, layer) -> {
          for (String used : uses.getOrDefault(unit, Set.of())) {
            int other = layers.getOrDefault(used, -1);
            if (other > layer || (other == layer && !mayUseOwnLayer)) {
              found.add(unit + " uses " + used);
            }
          }
        });
    return found;
  }
}
